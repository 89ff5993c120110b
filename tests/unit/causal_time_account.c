/* Time that a hypervisor takes. No test can cause that, so the marks are made up. */
#include "plugins/causal/preload/time_account.h"
#include "tests/unit/unit.h"

TEST(time_off_the_cpu_is_stolen_only_if_the_thread_was_not_switched_out)
{
	struct time_account account = { .mark = { 1000, 500, 7, 7 } };
	account_advance(&account, (struct account_mark){ 4000, 1000, 7, 7 });
	CU_ASSERT_EQUAL(account.stolen_ns, 2500);
	account_advance(&account, (struct account_mark){ 9000, 1500, 7, 8 });
	account_advance(&account, (struct account_mark){ 20000, 2000, 8, 8 });
	CU_ASSERT_EQUAL(account.stolen_ns, 2500);
}

TEST(a_sleep_is_not_stolen)
{
	struct time_account account;
	account_start(&account);
	usleep(5000);
	account_advance(&account, account_read_mark());
	CU_ASSERT_EQUAL(account.stolen_ns, 0);
}

TEST(stolen_time_counts_as_waiting_for_a_cpu_and_not_as_hidden_blocking)
{
	static struct tally tally;
	struct time_account account;
	account_start(&account);
	account.real_ns -= 100 * NS_PER_S;
	account.stolen_ns = 100 * NS_PER_S;
	account_report(&account, &tally);
	CU_ASSERT_TRUE(tally.queued_ns >= 100 * NS_PER_S);
	CU_ASSERT_TRUE(tally.unexplained_ns < 50 * NS_PER_S);
	CU_ASSERT_EQUAL(account.stolen_ns, 0);
}
