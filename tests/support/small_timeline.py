"""A timeline of 1,000 ms whose answers are known, for the page's tests."""
MS = 1_000_000
# Where the rows are, in pixels from the top of the picture.
RULER, MAIN_SPANS, MAIN_SAMPLES, WORKER_SPANS, COUNTER = 10, 55, 72, 108, 150


def events(kind, track, **lists):
    times = {key: [ms * MS for ms in lists[key]] for key in ("time", "duration") if key in lists}
    return {"events": kind, "track": track, **lists, **times}


# The main thread parses for 400 ms and then hashes. The worker waits until it is woken at 600 ms.
ROWS = [{"track": 0, "pid": 7, "tid": 7, "process": "app", "thread": "app"},
        {"track": 1, "pid": 7, "tid": 8, "process": "app", "thread": "worker"},
        {"track": 2, "pid": 7, "tid": 0, "process": "app", "name": "heap", "unit": "bytes"},
        {"names": ["running", "blocked"]},
        *({"frame": i, "function": name}
          for i, name in enumerate(["main", "parse", "hash", "wait"])),
        {"calls": [0, 1, 2, 3], "callers": [0, 1, 1, 0]},
        events("span", 0, time=[0], duration=[1000], name=[0]),
        events("sample", 0, time=range(50, 1000, 100), duration=[100] * 10,
               stack=[2] * 4 + [3] * 6),
        events("wake", 0, time=[600], duration=[10], woken=[1]),
        events("span", 1, time=[0], duration=[600], name=[1], stack=[4]),
        events("counter", 2, time=[0, 500], value=[1024, 4096]),
        {"events": "of a later release", "track": 0, "time": [1]}]
