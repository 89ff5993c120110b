"""What the lanes that preload a library have in common: programs that cannot take it, and the
sampling signal."""
import platform
import subprocess
import unittest

from support import Scenario, build, caveat_kinds, need

TIMERS = ("perf", {"method": "timer", "min_samples": 0})
CAUSAL = [("causal", {"method": method, "duration": "1ms"}) for method in ("auto", "timer")]
SIGNAL_SCENES = "unblocked", "awaited", "read_from_descriptor", "jumped"


class Preloading(Scenario):
    def exit_codes(self, run, lane):
        return {execution["exit_code"] for execution in run.capture(lane)["executions"]}

    def musl_program(self):
        source = self.write("hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }')
        subprocess.run([need("musl-gcc"), source, "-o", self.dir / "hello"], check=True)
        return self.dir / "hello"

    def test_a_musl_program_is_refused_with_the_cause(self):
        program = self.musl_program()
        script = self.write("script", f"#!{program}\n")
        script.chmod(0o755)
        for command in program, script:
            for lane, settings in TIMERS, CAUSAL[0], ("memory", {}):
                with self.subTest(lane, command=command):
                    capture = self.run_lane(lane, command, settings=settings).capture(lane)
                    self.assertEqual(caveat_kinds(capture), ["foreign_binary"])
                    self.assertIn("linked against musl", capture["caveat_message"])

    def test_a_musl_child_runs_unharmed(self):
        program = self.musl_program()
        for lane, settings in TIMERS, CAUSAL[0], ("memory", {}):
            with self.subTest(lane):
                run = self.run_lane(lane, "sh", "-c", '"$0" >said 2>&1; exit', program,
                                    settings=settings)
                self.assertEqual(self.exit_codes(run, lane), {0})
                self.assertEqual((self.dir / "said").read_text(), "hello\n")
        self.assertIn("foreign_binary", caveat_kinds(run.capture("memory")))

    def test_the_users_sanitizer_options_come_last(self):
        for lane, settings in TIMERS, CAUSAL[0], ("memory", {}):
            self.run_lane(lane, "sh", "-c", 'echo "$ASAN_OPTIONS" >said', settings=settings,
                          env={"ASAN_OPTIONS": "symbolize=0"})
            self.assertEqual((self.dir / "said").read_text(),
                             "verify_asan_link_order=0:symbolize=0\n")

    def test_the_programs_own_sigurg_works_and_sampling_goes_on(self):
        program = build("urgent_signal.c", "-O2", "-pthread")
        for scene in SIGNAL_SCENES:
            for lane, settings in *CAUSAL, TIMERS:
                with self.subTest(scene, lane=lane, settings=settings):
                    run = self.run_lane(lane, program, scene, settings=settings)
                    self.assertEqual(self.exit_codes(run, lane), {0})
            sampled_ns = sum(values["cpu_ns"] for names, values in run.stacks("perf")
                             if "afterwards" in names)
            self.assertGreater(sampled_ns, 60e6, scene)

    def test_a_program_that_resets_its_signals_by_system_calls_survives(self):
        program = build("urgent_signal.c", "-O2", "-pthread")
        for lane, settings in *CAUSAL, TIMERS:
            run = self.run_lane(lane, program, "reset", settings=settings)
            self.assertEqual(self.exit_codes(run, lane), {0})
        self.assertIn("time_unsampled", caveat_kinds(run.capture("perf")))

    @unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")
    def test_a_sample_does_not_end_a_wait_for_an_io_uring(self):
        program = build("ring_waits.c")
        if subprocess.run([program], timeout=60).returncode == 77:
            self.skipTest("the kernel gives no io_uring")
        for lane, settings in *CAUSAL, TIMERS:
            with self.subTest(lane, settings=settings):
                run = self.run_lane(lane, program, settings=settings)
                self.assertEqual(self.exit_codes(run, lane), {0})
