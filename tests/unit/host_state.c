#include "core/host/host_state.h"

#include "core/record/codec.h"
#include "core/run/steadiness.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "tests/unit/unit.h"
#include <math.h>

#define CPU "sys/devices/system/cpu/cpu1/"

static void put(const char *host, const char *name, const char *content)
{
	AUTO_FREE char *relative = path_join(host, name);
	AUTO_FREE char *folder = path_directory(unit_temporary_path(relative));
	CU_ASSERT(directory_make(folder, NULL));
	unit_write_file(relative, content);
}

static struct host_state read_at(const char *host, int64_t seconds)
{
	struct host_state state;
	host_state_read(unit_temporary_path(host), 1, &state);
	state.unix_ns = state.monotonic_ns = seconds * NS_PER_S;
	return state;
}

static void assert_kinds(const struct record *record, const char *wanted)
{
	AUTO_STRLIST struct strlist kinds = { 0 };
	EACH(caveat, record->caveats)
		strlist_add(&kinds, caveat->kind);
	AUTO_FREE char *found = strlist_join(&kinds, " ");
	ASSERT_TEXT(found, wanted);
}

static void assert_caveats(const struct host_window *window, const char *wanted)
{
	AUTO_RECORD struct record *record = record_new();
	host_state_add_caveats(&record->caveats, window);
	assert_kinds(record, wanted);
}

static void assert_stored(const struct host_window *window, const char *wanted)
{
	AUTO_JSON json_object *stored = codec_write(&host_window_codec, window);
	ASSERT_TEXT(json_line(stored), wanted);
}

TEST(a_troubled_host)
{
	put("bad", "proc/stat", "cpu  100 0 100 1000 0 0 0 10 0 0\ncpu0 1\ncpu1 1\nintr 5\n");
	put("bad", "proc/vmstat", "pgpgin 9\npswpin 10\npswpout 20\n");
	put("bad", "proc/pressure/cpu", "some avg10=0.00 total=1000\nfull avg10=0.00 total=0\n");
	put("bad", "proc/self/cgroup", "0::/job\n");
	put("bad", "sys/fs/cgroup/job/cpu.stat", "usage_usec 5\nthrottled_usec 0\n");
	put("bad", CPU "thermal_throttle/core_throttle_count", "3\n");
	struct host_state start = read_at("bad", 1);
	put("bad", "proc/stat", "cpu  250 0 120 1010 0 0 0 30 0 0\ncpu0 1\ncpu1 1\nintr 5\n");
	put("bad", "proc/vmstat", "pgpgin 9\npswpin 410\npswpout 25\n");
	put("bad", "proc/pressure/cpu", "some avg10=0.00 total=251000\nfull avg10=0.00 total=0\n");
	put("bad", "proc/loadavg", "1.75 1.00 0.50 2/100 7\n");
	put("bad", "sys/fs/cgroup/job/cpu.stat", "usage_usec 5\nthrottled_usec 50000\n");
	put("bad", CPU "thermal_throttle/core_throttle_count", "5\n");
	put("bad", CPU "cpufreq/scaling_governor", "powersave\n");
	put("bad", CPU "cpufreq/scaling_cur_freq", "800000\n");
	struct host_state end = read_at("bad", 2);

	CLEANUP(host_window_clear)
	struct host_window window = host_state_window(&start, &end, 0.9e9);
	assert_stored(
		&window,
		"{\"started_unix_ns\":1000000000,\"finished_unix_ns\":2000000000,\"load\":1.75,"
		"\"cpu_count\":2,\"other_busy_cpus\":0.8,\"steal_ratio\":0.1,"
		"\"cpu_pressure_ratio\":0.25,\"swapped_in_pages\":400,\"swapped_out_pages\":5,"
		"\"quota_throttled_ns\":50000000,\"thermal_throttles\":2,"
		"\"frequency_hz\":800000000,\"governor\":\"powersave\"}");
	assert_caveats(
		&window,
		"host_busy steal_time host_swapping cpu_throttled cpu_throttled power_saving");
}

TEST(the_workload_itself_does_not_make_a_host_busy)
{
	put("good", "proc/stat", "cpu  0 0 0 0 0 0 0 0\ncpu0 1\ncpu1 1\n");
	put("good", CPU "cpufreq/scaling_governor", "powersave\n");
	put("good", CPU "cpufreq/energy_performance_preference", "balance_performance\n");
	struct host_state start = read_at("good", 1);
	put("good", "proc/stat", "cpu  200 0 0 0 0 0 0 0\ncpu0 1\ncpu1 1\n");
	struct host_state end = read_at("good", 2);
	CLEANUP(host_window_clear) struct host_window window = host_state_window(&start, &end, 2e9);
	CU_ASSERT(window.other_busy_cpus == 0);
	assert_caveats(&window, "");
}

TEST(a_quota_on_a_parent_group_counts)
{
	put("v2", "proc/self/cgroup", "0::/pod/job\n");
	put("v2", "sys/fs/cgroup/pod/job/cpu.stat", "usage_usec 5\n");
	put("v2", "sys/fs/cgroup/pod/cpu.stat", "usage_usec 5\nthrottled_usec 70\n");
	CU_ASSERT(read_at("v2", 1).quota_throttled_us == 70);

	put("v1", "proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/pod/job\n0::/unit\n");
	put("v1", "sys/fs/cgroup/cpu/pod/job/cpu.stat", "throttled_time 2000\n");
	put("v1", "sys/fs/cgroup/cpu/pod/cpu.stat", "throttled_time 70000\n");
	put("v1", "sys/fs/cgroup/cpu/cpu.stat", "throttled_time 0\n");
	CU_ASSERT(read_at("v1", 1).quota_throttled_us == 72);

	put("hidden", "proc/self/cgroup", "0::/\n");
	put("hidden", "sys/fs/cgroup/cpu.stat", "throttled_usec 0\n");
	put("hidden", "sys/fs/cgroup/cpu.stat.local", "throttled_usec 70\n");
	CU_ASSERT(read_at("hidden", 1).quota_throttled_us == 70);
}

TEST(one_reading_gives_no_differences)
{
	put("once", "proc/loadavg", "0.5 0 0 1/9 7\n");
	put("once", "proc/vmstat", "pswpin 10\npswpout 20\n");
	struct host_state start = read_at("once", 1);
	CLEANUP(host_window_clear) struct host_window window = host_state_window(&start, NULL, 0);
	CU_ASSERT(window.load == 0.5 && isnan(window.swapped_in_pages));
}

TEST(what_the_host_hides_is_absent)
{
	struct host_state start = read_at("none", 1), end = read_at("none", 2);
	CLEANUP(host_window_clear) struct host_window window = host_state_window(&start, &end, 0);
	assert_stored(&window, "{\"started_unix_ns\":1000000000,\"finished_unix_ns\":2000000000}");
	assert_caveats(&window, "");
}

TEST(drift_outliers_and_a_slow_first_run)
{
	static const struct {
		double times[10];
		const char *kinds;
	} cases[] = {
		{ { 100, 103, 98, 101, 99, 104, 97, 100, 102, 101 }, "" },
		{ { 100, 100, 100, 100, 100, 100, 101, 100, 100, 100 }, "" },
		{ { 400, 103, 98, 101, 99, 104, 97, 100, 102, 101 }, "slow_first_run" },
		{ { 100, 103, 98, 401, 99, 104, 97, 100, 102, 101 }, "outliers" },
		{ { 100, 104, 108, 112, 116, 120, 124, 128, 132, 136 }, "drift" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_RECORD struct record *record = record_new();
		for (size_t run = 0; run < COUNT_OF(cases[i].times); run++)
			execution_list_add(&record->executions)->wall_ns = cases[i].times[run];
		steadiness_add_caveats(record);
		assert_kinds(record, cases[i].kinds);
	}
}
