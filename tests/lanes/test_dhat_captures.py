"""The dhat lane on stored captures, through `profrun analyze`."""
import json
import os
import subprocess

from support.heap import CAPTURES, SAMPLE, LaneScenario, by_leaf, rows, values

HEAP = {**SAMPLE, "read_bytes": 0, "written_bytes": 100000}
RUST = {"dhatFileVersion": 2, "mode": "rust-heap", "verb": "Allocated", "bklt": True,
        "bkacc": False, "tu": "µs", "Mtu": "s", "tuth": 10, "cmd": "app", "pid": 1, "te": 9,
        "pps": [{"tb": 64, "tbk": 2, "tl": 4, "gb": 32, "eb": 0, "fs": [1, 2]}],
        "ftbl": ["[root]", "0x10: alloc::alloc::exchange_malloc (src/alloc/alloc.rs:330:11)",
                 "0x20: app::main (src/main.rs:9:5)"]}


class Captures(LaneScenario):
    lane = "dhat"

    def test_file_and_log_agree(self):
        answers = {"heap": HEAP, "timestamp": HEAP, "fork": HEAP, "segv": HEAP,
                   "copy": {"copies": 43, "copied_bytes": 80285},
                   "adhoc": {"events": 100, "units": 3000}, "static": dict.fromkeys(HEAP, 0)}
        for name, answer in answers.items():
            for extension in "json", "log":
                self.assertEqual(values(self.analyze(f"dhat_{name}.{extension}")), answer, name)

    def test_stacks_start_at_the_call_site(self):
        stacks = self.analyze_stacks("dhat_heap.json")
        self.assertEqual({tuple(names): list(figures.values()) for names, figures in stacks},
                         {("churn", "main"): [100, 20000, 0, 0],
                          ("build_table", "main"): [20, 80000, 80000, 0],
                          ("leak", "main"): [1, 4096, 0, 4096]})

    def test_caveats(self):
        for name, words in [("segv.log", "SIGSEGV"), ("fork.log", "1 forked child"),
                            ("static.json", "static binary")]:
            self.analyze(f"dhat_{name}")
            self.assertIn(words, self.said)
        self.analyze("dhat_segv.json", "--log", CAPTURES / "dhat_segv.log")
        self.assertIn("SIGSEGV", self.said)
        self.analyze("dhat_heap.log")
        self.assertEqual(self.said, "")

    def test_failures(self):
        for args, kind, words in [
                (["dhat_exec.log"], "capture_unreadable", "--trace-children=yes"),
                (["dhat_dwarf5.log"], "unreadable_debug_info", "-gdwarf-4"),
                (["dhat_avx512.log"], "unsupported_instruction", "-mno-avx512f"),
                (["dhat_avx512.json", "--log", CAPTURES / "dhat_avx512.log"],
                 "unsupported_instruction", "bytes: 0x62")]:
            summary = self.analyze(*args, status=2)
            self.assertEqual((summary["state"], summary["failure"], summary["metrics"]),
                             ("tool_failed", kind, {}))
            self.assertIn(words, self.said)

    def test_a_bare_log_is_enough(self):
        log = self.write("log", "Total: 1,000 bytes in 10 blocks\r\nAt t-gmax: 500 bytes in 5 "
                         "blocks\r\nAt t-end: 0 bytes in 0 blocks\r\nReads: 7 bytes\r\n")
        self.assertEqual(values(self.analyze(log)),
                         {"allocations": 10, "allocated_bytes": 1000, "peak_bytes": 500,
                          "leaked_bytes": 0, "read_bytes": 7})

    def test_rust(self):
        path = self.write("rust.json", json.dumps(RUST))
        summary = self.analyze(path)
        self.assertEqual(values(summary), {"allocations": 2, "allocated_bytes": 64,
                                           "peak_bytes": 32, "leaked_bytes": 0})
        self.assertEqual(list(summary["tables"]), ["short_lived"])
        self.assertEqual(rows(summary, "short_lived")[0]["site"], "app::main (main.rs:9)")

    def test_invalid_utf8(self):
        text = (CAPTURES / "dhat_heap.json").read_bytes()
        path = self.write("odd", text.replace(b"./sample", b"\xff").replace(b"churn", b"ch\xfcrn"))
        self.assertEqual(by_leaf(self.analyze_stacks(path), "allocations")["ch\ufffdrn"], 100)

    def test_bad_files_are_refused(self):
        text = (CAPTURES / "dhat_heap.json").read_text()
        self.refused("", "bad:1")
        self.refused("{}", "not DHAT's output")
        self.refused(text[:500], "bad:", "cut short")
        self.refused(text.replace(":2\n", ":3\n", 1), "bad:", "version 2")
        self.refused(text.replace("[1,6,7]", "[1,6,8]"), "frame 8")
        self.refused(text.replace('"tb":4096', '"tb":-1'), '"tb" is not a count')
        self.refused(text.replace('"tb":4096', f'"tb":{2**64}'), "63 bits")
        self.refused(text.replace('"eb":4096,', ""), 'no "eb"')

    def test_limits(self):
        text = (CAPTURES / "dhat_heap.json").read_text()
        self.refused(text.replace("[1,6,7]", str([1] * 4097)), "limit of 4096")
        self.refused("".join(f"=={pid}== a\n" for pid in range(20001, 0, -1)), "bad:20001",
                     "limit of 20000")
        for start in "{", "==1== ":
            self.refused_by_size(start, 1 << 30)

    def test_a_shell_is_not_passed_off_as_the_program(self):
        for name in "dhat_heap.json", "dhat_heap.log":
            text = (CAPTURES / name).read_text()
            self.analyze(self.write("shell", text.replace("./sample", "sh -c app")))
            self.assertIn("launcher_measured", self.said)

    def test_50_mb_in_under_three_times_its_size(self):
        count, path = 235000, self.dir / "large.json"
        with path.open("w") as file:
            file.write('{"dhatFileVersion":2,"mode":"heap","bklt":true,"bkacc":true,"tuth":500,'
                       '"pps":[')
            for i in range(count):
                stack = [i * step % 49999 for step in range(1, 12)] + [i // 49999]
                file.write(f'{"," * bool(i)}{{"tb":200,"tbk":2\n  ,"tl":13283\n  ,"mb":200,"mbk":1'
                           f'\n  ,"gb":0,"gbk":0\n  ,"eb":0,"ebk":0\n  ,"rb":0,"wb":200\n'
                           f'  ,"fs":{stack}\n  }}\n')
            frames = [f"0x{i + 1:X}: function_number_{i}(int, char const*) (/src/of/file.cpp:{i})"
                      for i in range(1, 100000)]
            file.write(f'],"ftbl":{json.dumps(frames)}}}')
        self.assertGreater(path.stat().st_size, 50e6)
        with subprocess.Popen([self.program, "analyze", "dhat", path, "--json"],
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            summary = json.load(process.stdout)
            rss = os.wait4(process.pid, 0)[2].ru_maxrss * 1024
        self.assertEqual(values(summary)["allocated_bytes"], 200 * count)
        # A sanitizer holds on to freed memory.
        if b"__asan_init" not in self.program.read_bytes():
            self.assertLess(rss, 3 * path.stat().st_size)
