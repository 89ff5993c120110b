"""The memory lane on programs that limit themselves, or are built and loaded in unusual ways."""
import shutil

from support import build, caveat_kinds
from support.heap import FLAGS, rows, sites
from support.memory_tracer import Tracer, library, program, under


def confined(name):
    return program("confined.c"), name


def private_library(way):
    return (program("private_library.c", "-ldl"), way,
            build("memory/private_library.c", *FLAGS, "-DLIBRARY", "-shared", "-fPIC",
                  name="own.so"))


class Undisturbed(Tracer):
    def test_an_address_limit_that_the_program_sets(self):
        self.check(confined("address_limit"), {"site_work": (500000, 50000000)})

    def test_an_address_limit_that_it_inherits(self):
        self.check(["sh", "-c", 'ulimit -v 16384; exec "$@"', "sh", *confined("address_limit")],
                   {"site_work": (500000, 50000000)})

    def test_locking_all_its_memory(self):
        self.become_ordinary_user()
        self.check([self.reachable(program("confined.c")), "lock_all"],
                   {"site_work": (1000, 100000)})

    def test_its_own_seccomp_filter(self):
        self.check(confined("own_filter"), {"site_work": (1, 100)})

    def test_allocating_inside_the_loaders_lock(self):
        self.check(confined("loader_lock"), {"site_work": (2, 200)}, settings={"portable": True},
                   timeout=30)


class OtherHeaps(Tracer):
    def assert_hidden(self, run):
        metrics = run.summary("memory")["metrics"]
        self.assertIn("hidden_heap", caveat_kinds(run.capture("memory")))
        self.assertTrue(metrics["allocations"]["partial"])
        self.assertFalse({"peak_bytes", "leaked_bytes", "lost_bytes"} & set(metrics))

    def test_deepbind(self):
        self.check(private_library("deepbind"),
                   {"site_program": (1000, 10000000), "site_library": (10, 5000)},
                   leaks={"site_library": 5000})

    def test_deepbind_beside_another_allocator(self):
        command = under(library("libjemalloc.so.2"), *private_library("deepbind"))
        self.assert_hidden(self.live(*command))

    def test_deepbind_beside_a_library_that_wraps_malloc(self):
        for flags in [], ["-DWRAP_MALLOC"]:
            wrapper = build("memory/forwarding.c", *flags, "-shared", "-fPIC")
            self.assert_hidden(self.live(*under(wrapper, *private_library("deepbind"))))
            run = self.live(*under(wrapper, *confined("loader_lock")))
            self.assertNotIn("hidden_heap", caveat_kinds(run.capture("memory")))

    def test_dlmopen(self):
        self.assert_hidden(self.live(*private_library("dlmopen")))

    def test_jemallocs_own_calls(self):
        for binding in "lazy", "now":
            self.check([program("own_interface.c", f"-Wl,-z,{binding},--no-as-needed",
                                library("libjemalloc.so.2"))],
                       {"site_direct": (5, 6000)}, leaks={"site_direct": 400})

    def test_mimallocs_own_calls(self):
        self.assert_hidden(self.live(program("own_interface.c", "-DMIMALLOC", "-Wl,--no-as-needed",
                                             library("libmimalloc.so.2", "libmimalloc.so.3"))))


class Names(Tracer):
    def test_a_pool_is_the_first_frame_of_the_users_code(self):
        for level in "-O0", "-O2":
            run = self.live(program("containers.cpp", level), settings={"keep_trace": True})
            for summary in (run.summary("memory"),
                            self.analyze(next(run.path.glob("workloads/*/memory.trace.zst")))):
                pools = {row["pool"].split()[0]: row["allocations"]
                         for row in rows(summary, "pools")}
                self.assertEqual((pools["site_vectors"], pools["site_strings"]), (1000, 100), level)
            self.assertTrue(any("allocate" in names[0] for names, _ in run.stacks("memory")))

    def test_programs_that_run_from_one_path_in_turn(self):
        for build_id, step in ("none", "true"), ("sha1", "rm app"):
            for name in "site_first", "site_second":
                shutil.copy(program("confined.c", f"-Dsite_work={name}",
                                    f"-Wl,--build-id={build_id}"), self.dir / name)
            run = self.workload(
                shell=f"for p in site_*; do cp $p app; ./app loader_lock; {step}; done")
            self.assertEqual(sites(run.stacks("memory")),
                             {"site_first": (2, 200), "site_second": (2, 200)}, build_id)
