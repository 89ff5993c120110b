"""profrun attach: how long it takes to start, and what it costs a server."""
import shutil
import socket
import statistics
import subprocess
import time
from pathlib import Path

from harness import PROFRUN, compile_workload, goal, interleave, median_ratio, note, scratch, timed

ROUNDS = 7


def attach(pid: int, run: Path) -> "subprocess.Popen[bytes]":
    """Returns once the wait lane, which is the slower to start, has logged something."""
    shutil.rmtree(run, ignore_errors=True)
    profrun = subprocess.Popen([PROFRUN, "attach", str(pid), "-q", "-o", run],
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not any(path.stat().st_size for path in run.glob("workloads/*/wait.intervals.bin")):
        if profrun.poll() is not None:
            raise RuntimeError("profrun attach ended early")
        time.sleep(0.005)
    return profrun


def detach(profrun: "subprocess.Popen[bytes]") -> None:
    profrun.terminate()
    if profrun.wait() != 0:
        raise RuntimeError("profrun attach failed")


def many_threads(folder: Path) -> None:
    program = compile_workload("attached.c", folder)
    with subprocess.Popen([program, "1000"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        assert target.stdout and target.stdout.readline()
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            profrun = attach(target.pid, folder / "run")
            seconds.append(time.perf_counter() - start)
            detach(profrun)
    goal("attaching to 1,000 threads", statistics.median(seconds), at_most=1, unit=" s")


def redis(folder: Path) -> None:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    server = subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                              cwd=folder, stdout=subprocess.DEVNULL)

    def rate(clients: int, attached: bool) -> float:
        load = ["redis-benchmark", "-p", port, "-c", clients, "-t", "set", "--csv", "-n"]
        warm_up = subprocess.Popen([*map(str, load), "20000"], stdout=subprocess.DEVNULL)
        profrun = attach(server.pid, folder / "run") if attached else None
        warm_up.wait()
        output = timed([*load, 60000]).stdout
        if profrun:
            detach(profrun)
        return float(output.splitlines()[-1].split('"')[3])

    try:
        while timed(["redis-cli", "-p", port, "ping"], statuses=(0, 1)).stdout != "PONG\n":
            time.sleep(0.05)
        for clients in 50, 1:
            plain, attached = interleave({"plain": lambda: rate(clients, False),
                                          "attached": lambda: rate(clients, True)}, ROUNDS).values()
            note(f"Redis with {clients} clients: {statistics.median(plain):,.0f} requests a second")
            goal(f"Redis with {clients} clients: throughput lost",
                 100 * (1 - median_ratio(attached, plain)), at_most=5, unit="%")
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    with scratch() as folder:
        many_threads(folder)
        redis(folder)
