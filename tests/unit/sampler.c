/* The parts of the sampler and of the unwinder. */
#include <dwarf.h>
#include <errno.h>

#include "lib/base/file.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/names.h"
#include "lib/perfevent/ring.h"
#include "lib/sampler/tasks.h"
#include "lib/unwind/jit_map.h"
#include "tests/unit/unit.h"

TEST(the_plt_expression_follows_the_push)
{
	const Dwarf_Op plt[] = { { DW_OP_bregx, REGISTER_SP, 8 },
				 { DW_OP_bregx, REGISTER_PC },
				 { DW_OP_lit15 },
				 { DW_OP_and },
				 { DW_OP_lit11 },
				 { DW_OP_ge },
				 { DW_OP_lit3 },
				 { DW_OP_shl },
				 { DW_OP_plus } };
	struct snapshot snapshot = { .registers = { [REGISTER_SP] = 800, [REGISTER_PC] = 0x106 } };
	struct expression_inputs inputs = { &snapshot, snapshot.registers };
	uint64_t cfa;
	CU_ASSERT(expression_evaluate(plt, COUNT_OF(plt), &inputs, &cfa) && cfa == 808);
	snapshot.registers[REGISTER_PC] = 0x10b;
	CU_ASSERT(expression_evaluate(plt, COUNT_OF(plt), &inputs, &cfa) && cfa == 816);
	CU_ASSERT_FALSE(expression_evaluate(plt + 2, 2, &inputs, &cfa));
}

TEST(a_mapping_replaces_what_it_overlaps)
{
	struct modules modules = { 0 };
	struct space space = { .modules = &modules };
	AUTO_TEXT struct text maps = { 0 };
	CU_ASSERT_FATAL(file_read(unit_data_path("perf/maps.txt"), 4096, &maps, NULL));
	space_read_maps(&space, maps.data, 0);
	space_map(&space, &(struct mapped_file){ 0x3000, 0x4000, .path = "//anon" });
	CU_ASSERT_PTR_NULL(space_site(&space, 0x1fff));
	CU_ASSERT_EQUAL(space_site(&space, 0x2fff)->offset, 0x1fff);
	ASSERT_TEXT(space_site(&space, 0x3000)->module->path, MODULE_JIT);
	CU_ASSERT_EQUAL(space_site(&space, 0x4000)->offset, 0x3000);
	CU_ASSERT_PTR_NULL(space_site(&space, 0x6000));
	ASSERT_TEXT(space_site(&space, 0x7000)->module->path, MODULE_JIT);
	ASSERT_TEXT(space_site(&space, 0x8000)->module->path, "/nowhere/a library.so");
	space_clear(&space);
	modules_free(&modules);
}

TEST(an_exec_by_another_thread_ends_the_old_image)
{
	struct tasks tasks = { 0 };
	struct thread *first = tasks_exec(&tasks, 10, "old", 100);
	tasks_fork(&tasks, first, 10, 11, 200);
	struct thread *second = tasks_thread(&tasks, 10, 11, 200);
	tasks_switch(&tasks, second, THREAD_RUNNING, 250);
	tasks_switch(&tasks, first, THREAD_BLOCKED, 300);
	tasks_exit(&tasks, 10, 400);
	struct thread *third = tasks_exec(&tasks, 10, "new", 500);
	tasks_end_all(&tasks, 1000);
	CU_ASSERT(first->ns_in[THREAD_RUNNING] == 200 && first->ns_in[THREAD_BLOCKED] == 100);
	CU_ASSERT(second->ns_in[THREAD_PREEMPTED] == 50 && second->ns_in[THREAD_RUNNING] == 250);
	CU_ASSERT(third->ns_in[THREAD_RUNNING] == 500 && third->process != first->process);
	tasks_free(&tasks);
}

TEST(the_last_line_of_a_jit_map_that_covers_an_address_names_it)
{
	static const uint64_t asked[] = { 0x3000, 0x1044, 0x1050, 0x1100, 0x2000 };
	static const char *const wanted[] = { "last", "LazyCompile:*inner loop.js:3", "first", NULL,
					      NULL };
	char *names[COUNT_OF(asked)] = { NULL };
	struct jit_address addresses[COUNT_OF(asked)];
	for (size_t i = 0; i < COUNT_OF(asked); i++)
		addresses[i] = (struct jit_address){ asked[i], &names[i] };
	jit_map_name(unit_data_path("perf/jit.map"), addresses, COUNT_OF(asked));
	for (size_t i = 0; i < COUNT_OF(asked); i++) {
		CU_ASSERT(str_equal(names[i], wanted[i]));
		free(names[i]);
	}
}

TEST(events_have_the_kernels_numbers)
{
	struct event event;
	CU_ASSERT(event_find("llc_store_misses", &event, NULL));
	CU_ASSERT(event.type == PERF_TYPE_HW_CACHE && event.config == 0x10102);
	ASSERT_TEXT(event.name, "LLC-store-misses");
	ASSERT_TEXT(event.metric, "llc_store_misses");
	CU_ASSERT(event_find("r1C2", &event, NULL));
	CU_ASSERT(event.type == PERF_TYPE_RAW && event.config == 0x1c2);
	CU_ASSERT(event_find("instructions", &event, NULL) && !event_is_clock(&event));
	CU_ASSERT_FALSE(event_find("r", &event, NULL));
}

TEST(a_record_that_wraps_is_joined)
{
	struct perf_event_mmap_page control = { .data_tail = 48, .data_head = 72 };
	uint64_t data[8] = { 2, [7] = 1 }, scratch[3];
	memcpy(&data[6], &(struct perf_event_header){ .size = 24 }, sizeof *data);
	struct perfevent_ring ring = { &control, (unsigned char *)data, sizeof data };
	const struct perf_event_header *record =
		perfevent_ring_peek(&ring, scratch, sizeof scratch);
	CU_ASSERT_FATAL(record == (void *)scratch);
	CU_ASSERT(scratch[1] == 1 && scratch[2] == 2);
	perfevent_ring_consume(&ring, record);
	CU_ASSERT_PTR_NULL(perfevent_ring_peek(&ring, scratch, sizeof scratch));
	control.data_tail = 48;
	CU_ASSERT(!perfevent_ring_peek(&ring, scratch, 16) && ring.skipped == 1);
}

TEST(a_denial_names_its_remedy)
{
	AUTO_FREE char *debian = perfevent_explain(-EACCES, (struct perfevent_policy){ 3, true });
	AUTO_FREE char *docker = perfevent_explain(-EPERM, (struct perfevent_policy){ 3, true });
	ASSERT_CONTAINS(debian, "kernel.perf_event_paranoid=2");
	ASSERT_CONTAINS(docker, "--cap-add PERFMON");
}
