"""For tests of the memory lane's analyser: traces made by hand, and their reports."""
import json
import struct
import tempfile
from pathlib import Path

from support import Scenario, load_json, load_lines, load_stacks

PROCESS, RECORDS, WATERMARK, END, NOTE, FLIGHT, FIGURE, FINISH = range(1, 9)
MERGE, SETTINGS, REGION, SNAPSHOT, UNREACHABLE, SEARCHED = range(9, 15)
TIME, THREAD, MODULE, FRAMES, NAME, FORGET, WIDE_ALLOC, WIDE_FREE, RESET, LOST = range(1, 11)
FORK, FORK_FAILED, MAP, ALLOCATOR_MAP, UNMAP = range(11, 16)


def jsonl(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def session(*events, **common):
    """Numbers the events, between a start and a stop."""
    events = [{"kind": "start"}, *events, {"kind": "stop"}]
    return [{"seq": seq, "time_ns": seq * 10, **common, **event}
            for seq, event in enumerate(events, 1)]


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def texts(*strings):
    joined = b"".join(string.encode() + b"\0" for string in strings)
    return joined + bytes(-len(joined) % 8)


def header(version=1):
    """A tick is a nanosecond."""
    return b"\x89PRFMEM\n" + struct.pack("<IIQQ", version, 32, 0, 1 << 32)


def chunk(kind, payload=b"", process=0, writer=0, time=0):
    return struct.pack("<IIIIQ", kind, len(payload), process, writer, time) + payload


def record(kind, value=0, payload=b""):
    return words(value << 32 | len(payload) // 8 << 8 | kind << 2) + payload


def alloc(delta, address, size, stack=0):
    return words(address << 17 | delta << 2 | 2, stack << 32 | size)


def free(delta, address):
    return words(address << 17 | delta << 2 | 1)


def binary(*chunks, end=10**6, version=1):
    """A whole trace of one process."""
    return b"".join([header(version), chunk(PROCESS, words(1) + texts("/bin/app"), time=1),
                     *chunks, chunk(END, words(1), time=end), chunk(FINISH)])


class Analysed:
    def __init__(self, process, folder):
        self.stdout, self.stderr, self.folder = process.stdout, process.stderr, folder
        self.summary = load_json((folder / "memory.summary.json").read_text())
        self.metrics = {name: metric["value"] for name, metric in self.summary["metrics"].items()}
        self.rows = load_lines(folder / "memory.report.jsonl")
        self.totals = self.rows[0]
        self.pools = {row["name"]: row for row in self.rows if row["kind"] == "memory"}

    def stacks(self, profile="heap"):
        """Values by the tuple of function names, from the leaf."""
        return {tuple(row["stack"]): row["values"]
                for row in load_stacks(self.folder / self.summary["profiles"][profile]["path"])}


class Analysing(Scenario):
    maxDiff = None

    def trace_file(self, trace):
        if isinstance(trace, Path):
            return trace
        return self.write("trace", jsonl(trace) if isinstance(trace, list) else trace).name

    def analyse(self, trace, **options):
        """The trace is a path, a file's content, or a list of events."""
        folder = Path(tempfile.mkdtemp(dir=self.dir))
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        return Analysed(self.profrun("analyze", "memory", self.trace_file(trace), "-o", folder,
                                     *flags), folder)

    def assert_refused(self, trace, *parts):
        process = self.profrun("analyze", "memory", self.trace_file(trace), status=2)
        self.assertEqual(process.stdout, "")
        for part in parts:
            self.assertIn(part, process.stderr)
