/* The parts of the sampler and of the unwinder. */
#include <dlfcn.h>
#include <dwarf.h>
#include <errno.h>
#include <sys/auxv.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/perfevent/cores.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/names.h"
#include "lib/perfevent/ring.h"
#include "lib/proc/maps.h"
#include "lib/proc/program.h"
#include "lib/sampler/rate.h"
#include "lib/sampler/tasks.h"
#include "lib/unwind/jit_map.h"
#include "plugins/perf/builder.h"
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

TEST(a_jit_map_names_the_addresses_that_only_one_function_had)
{
	static const uint64_t asked[] = { 0x3000, 0x1044, 0x1050, 0x1100, 0x2000, 0x4004 };
	static const char *const wanted[] = { "last", NULL, "first",
					      NULL,   NULL, "LazyCompile:*inner loop.js:3" };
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

TEST(a_line_of_maps_that_is_too_long_is_cut)
{
	const char *path =
		unit_write_file("maps", "1000-2000 r-xp 00000a00 fe:01 77   /a path that "
					"goes on 9000-a000 r-xp 0 0:0 0 and on and on and on "
					"and on and on and on and on and on and on\n"
					"Size: 4 kB\n3000-4000 rw-s 0 00:00 0\n");
	char buffer[43];
	struct proc_maps maps;
	struct proc_mapping listed;
	CU_ASSERT_FATAL(proc_maps_open(&maps, path, buffer, sizeof buffer));
	CU_ASSERT_FATAL(proc_maps_next(&maps, &listed));
	CU_ASSERT(listed.executable && listed.offset == 0xa00 && listed.inode == 77);
	ASSERT_TEXT(listed.path, "/a path");
	CU_ASSERT(proc_maps_next(&maps, &listed) && listed.start == 0x3000 && listed.shared);
	CU_ASSERT_FALSE(proc_maps_next(&maps, &listed));
	proc_maps_close(&maps);
}

TEST(the_loader_is_neither_static_nor_foreign)
{
	Dl_info loader;
	CU_ASSERT_FATAL(dladdr((void *)getauxval(AT_BASE), &loader));
	CU_ASSERT_FALSE(program_is_static(loader.dli_fname));
	CU_ASSERT_PTR_NULL(program_why_foreign(loader.dli_fname));
	AUTO_FREE char *cause = program_why_foreign(unit_write_file("narrow", "\177ELF\001"));
	ASSERT_TEXT(cause, "is a 32-bit program");
}

static void run_tasks(struct rate_chooser *chooser, int count, int64_t ms_each)
{
	for (int i = 0; i < count; i++) {
		rate_note_sample(chooser, ms_each * NS_PER_MS);
		rate_note_exit(chooser);
	}
}

TEST(the_rate_is_high_while_tasks_are_short)
{
	struct rate_chooser chooser = { NS_PER_MS };
	run_tasks(&chooser, 100, 30);
	CU_ASSERT_EQUAL(rate_choose(&chooser), RATE_USUAL);
	run_tasks(&chooser, 4, 2);
	CU_ASSERT_EQUAL(rate_choose(&chooser), RATE_HIGH);
	run_tasks(&chooser, 1000, 2);
	rate_note_sample(&chooser, 250 * NS_PER_MS);
	CU_ASSERT_EQUAL(rate_choose(&chooser), RATE_USUAL);
}

static enum rate rate_after_switching(int64_t switches_per_s, int64_t busy_cpus)
{
	struct rate_chooser chooser = { NS_PER_MS };
	for (int64_t time = NS_PER_S; time < 2 * NS_PER_S; time += NS_PER_S / switches_per_s) {
		rate_note_sample(&chooser, busy_cpus * NS_PER_S / switches_per_s);
		rate_note_switch(&chooser, time);
	}
	return rate_choose(&chooser);
}

TEST(the_rate_is_low_once_each_busy_cpu_switches_very_often)
{
	CU_ASSERT_EQUAL(rate_after_switching(40000, 1), RATE_LOW);
	CU_ASSERT_EQUAL(rate_after_switching(40000, 8), RATE_USUAL);
	CU_ASSERT_EQUAL(rate_after_switching(5000, 0), RATE_USUAL);
}

TEST(thinning_is_fair_to_threads_that_take_turns)
{
	const int64_t count = 3 * (int64_t)TIMED_SAMPLE_LIMIT;
	struct builder builder = { 0 };
	struct capture_stack sample = { &(uint32_t){ 0 }, .depth = 1, .samples = 1, .weight = 10 };
	for (int64_t i = 0; i < count; i++) {
		sample.thread = i % 2;
		builder_add(&builder, &sample, i, 10);
	}
	builder_finish(&builder);
	struct capture_execution *execution = &builder.execution;
	int64_t early_ns[2] = { 0 }, late_ns[2] = { 0 };
	for (const struct capture_timed *timed = execution->timed;
	     timed < execution->timed + execution->timed_count; timed++)
		(timed->time_ns < count / 2 ? early_ns : late_ns)[timed->stack] +=
			timed->duration_ns;
	CU_ASSERT(execution->timed_count <= TIMED_SAMPLE_LIMIT);
	for (size_t i = 0; i < 2; i++) {
		CU_ASSERT_EQUAL(execution->stacks[i].weight, count / 2 * 10);
		CU_ASSERT_DOUBLE_EQUAL(early_ns[i] / (2.5 * count), 1, 0.02);
		CU_ASSERT_DOUBLE_EQUAL(late_ns[i] / (2.5 * count), 1, 0.02);
	}
	capture_execution_free(execution);
}

TEST(each_kind_of_core_is_found_and_aimed_at)
{
	static const char *const files[][2] = {
		{ "cpu_atom/type", "10\n" }, { "cpu_atom/cpus", "8-15\n" },
		{ "cpu_core/type", "4\n" },  { "cpu_core/cpus", "0-7\n" },
		{ "power/type", "12\n" },    { "power/cpumask", "0\n" },
	};
	AUTO_FREE char *folder = xstrdup(unit_temporary_path("devices"));
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_FREE char *path = path_join(folder, files[i][0]);
		AUTO_FREE char *device = path_directory(path);
		CU_ASSERT(directory_make(device, NULL) &&
			  file_write(path, files[i][1], strlen(files[i][1]), NULL));
	}
	struct core_kind kinds[CORE_KIND_LIMIT];
	CU_ASSERT_EQUAL_FATAL(cores_list(folder, kinds), 2);
	ASSERT_TEXT(kinds[0].name, "cpu_atom");
	struct perf_event_attr generic = { PERF_TYPE_HARDWARE,
					   .config = PERF_COUNT_HW_INSTRUCTIONS };
	struct perf_event_attr raw = { PERF_TYPE_RAW, .config = 0x1c2 };
	cores_aim(&generic, &kinds[0]);
	cores_aim(&raw, &kinds[0]);
	CU_ASSERT(generic.type == PERF_TYPE_HARDWARE && generic.config == UINT64_C(0xa00000001));
	CU_ASSERT(raw.type == 10 && raw.config == 0x1c2);
}
