"""The rules of docs/lanes/memory-traces.md, done plainly: keep everything, sort at the end."""
from collections import Counter, defaultdict

MAX = 2**64 - 1
ANOMALIES = ["unmatched_frees", "duplicate_allocations", "timestamp_regressions",
             "untracked_allocations", "size_mismatches"]
STATUSES = ["non_monotonic_sequence", "sequence_gaps", "missing_sequence_metadata",
            "multiple_trace_sessions", "missing_start_event", "missing_stop_event",
            "lifecycle_not_bounded", "complete"]
SUMS = ["allocations", "frees", "completed_lifetimes", "lifetime_samples",
        "right_censored_allocations", "live_bytes", "allocated_bytes", "freed_bytes", *ANOMALIES]
SORTS = {"live": ["live_bytes", "high_water_live_bytes"], "high-water": ["high_water_live_bytes"],
         "allocated": ["allocated_bytes"], "lifetime-tail": ["lifetime_p99_ns", "lifetime_max_ns"],
         "allocs": ["allocations", "allocated_bytes"], "frees": ["frees", "allocated_bytes"],
         "name": []}


def integrity(events):
    counts, worst = Counter(), []
    for process in {event["process"] for event in events}:
        own = [event for event in events if event["process"] == process]
        kinds = [event["kind"] for event in own]
        numbers = [event["seq"] for event in own if event["seq"]]
        steps = [after - before for before, after in zip([0, *numbers], numbers)]
        faults = [sum(step <= 0 for step in steps), sum(step > 1 for step in steps),
                  len(own) - len(numbers), kinds.count("start") > 1 or kinds.count("stop") > 1,
                  "start" not in kinds, "stop" not in kinds,
                  (kinds[0], kinds[-1]) != ("start", "stop"), True]
        worst.append([bool(fault) for fault in faults].index(True))
        counts.update(sequence_regression_count=faults[0], sequence_gap_count=faults[1],
                      unsequenced_event_count=faults[2],
                      missing_sequence_event_count=sum(step - 1 for step in steps if step > 1))
    return {"status": STATUSES[min(worst)], "event_count": len(events), **counts,
            "flight_report": None}


def pool_of(event):
    return event["name"] or "default", bool(event["heap"])


def place(block):
    return {"name": pool_of(block)[0], "address": block["address"], "size": block["size"],
            "allocated_ns": block["time_ns"],
            **{key: block[key] for key in ("process", "heap") if block[key]}}


class Model:
    def __init__(self, events):
        self.events = [defaultdict(int, event) for event in events]
        self.pools, self.samples = defaultdict(Counter), defaultdict(list)
        self.live, self.lifetimes, self.forked = {}, [], {}
        self.marks = defaultdict(lambda: [(0, 0, {})])  # (-bytes, time, bytes by pool)
        self.fresh, self.temporary = {}, 0
        self.stopped, self.tree_peak = set(), Counter()
        for before, event in zip([None, *self.events], self.events):
            if before and before["kind"] == "stop" and before["process"] != event["process"]:
                self.stopped.add(before["process"])
            getattr(self, "on_" + event["kind"], lambda _: None)(event)
        times = [event["time_ns"] for event in self.events if event["time_ns"]] or [0]
        starts = [event["time_ns"] for event in self.events if event["kind"] == "start"]
        self.start, self.end = (starts or times[:1])[-1], times[-1]

    def on_start(self, event):
        self.forked[event["process"]] = event["forked"]

    def on_stop(self, event):
        if event["ending"] in ("exec", "left_running"):
            self.live = {key: block for key, block in self.live.items()
                         if key[0] != event["process"]}

    def on_alloc(self, event):
        pool, key = self.pools[pool_of(event)], (event["process"], event["heap"], event["address"])
        pool.update(allocations=1, allocated_bytes=event["size"])
        pool["max_alloc_bytes"] = max(pool["max_alloc_bytes"], event["size"])
        pool["last_event_ns"] = event["time_ns"]
        self.fresh[event["process"], event["thread"], bool(event["heap"])] = event
        if not event["address"]:
            pool["untracked_allocations"] += 1
        elif key in self.live:
            self.pools[pool_of(self.live[key])]["duplicate_allocations"] += 1
        else:
            self.live[key] = event
            self.note_high_water(event)
            self.note_tree_peak()

    def note_tree_peak(self):
        held = Counter()
        for block in self.live.values():
            if not block["heap"] and block["process"] not in self.stopped:
                held[pool_of(block)] += block["size"]
        if held.total() > self.tree_peak.total():
            self.tree_peak = held

    def note_high_water(self, event):
        held = Counter()
        for block in self.live.values():
            if block["process"] == event["process"] and pool_of(block)[1] == pool_of(event)[1]:
                held[pool_of(block)] += block["size"]
        for scope, size in ((pool_of(event), held[pool_of(event)]),
                            (pool_of(event)[1], sum(held.values()))):
            marks = self.marks[scope, event["process"]]
            if min(size, MAX) > -marks[-1][0]:
                marks.append((-min(size, MAX), event["time_ns"], held))

    def on_free(self, event):
        fresh = self.fresh.pop((event["process"], event["thread"], bool(event["heap"])), None)
        block = self.live.pop((event["process"], event["heap"], event["address"]), None)
        if block is None and self.forked.get(event["process"]):
            return
        pool = self.pools[pool_of(block or event)]
        pool.update(frees=1, freed_bytes=(block or event)["size"])
        pool["last_event_ns"] = event["time_ns"]
        if block is None:
            pool["unmatched_frees"] += bool(event["address"] or event["size"])
            return
        lifetime, match = event["time_ns"] - block["time_ns"], event["size"] in (0, block["size"])
        pool.update(completed_lifetimes=1, size_mismatches=int(not match),
                    timestamp_regressions=int(lifetime < 0))
        self.temporary += fresh is block and not block["heap"]
        if lifetime >= 0:
            self.samples[pool_of(block)].append(lifetime)
        self.lifetimes.append({
            "kind": "lifetime", **place(block), "reported_free_size": event["size"],
            "size_match": match, "allocation_thread": block["thread"],
            "free_thread": event["thread"], "freed_ns": event["time_ns"],
            "lifetime_ns": max(lifetime, 0), "valid_time": lifetime >= 0})

    def peak(self, scope):
        """Of a pool; or with False, of malloc's heaps. Gives bytes, time and bytes by pool."""
        ends = [marks[-1] for (own, _), marks in self.marks.items() if own == scope]
        size, time, held = min(ends, key=lambda mark: mark[:2], default=(0, 0, {}))
        return -size, time, held

    def pool_row(self, key):
        pool, samples = self.pools[key], sorted(self.samples[key])
        sizes = [block["size"] for block in self.live.values() if pool_of(block) == key]
        pool["lifetime_samples"], pool["lifetime_total_ns"] = len(samples), sum(samples)
        pool["right_censored_allocations"], pool["live_bytes"] = len(sizes), sum(sizes)
        row = {name: min(pool[name], MAX)
               for name in [*SUMS, "max_alloc_bytes", "lifetime_total_ns", "last_event_ns"]}
        row["high_water_live_bytes"], row["high_water_time_ns"], _ = self.peak(key)
        row["mean_alloc_bytes"] = row["allocated_bytes"] // max(row["allocations"], 1)
        row["lifetime_mean_ns"] = row["lifetime_total_ns"] // max(len(samples), 1)
        for name, percent in {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}.items():
            position = max(-(-percent * len(samples) // 100), 1)
            row[f"lifetime_{name}_ns"] = samples[position - 1] if samples else 0
        return {"kind": "memory", "name": key[0], **row, **({"marked": True} if key[1] else {})}

    def summary(self, pools):
        row = {key: min(sum(pool[key] for pool in pools if "marked" not in pool), MAX)
               for key in SUMS}
        row["high_water_live_bytes"], row["high_water_time_ns"], _ = self.peak(False)
        row["capture_integrity"] = integrity(self.events)
        complete = row["capture_integrity"]["status"] == "complete" and not any(
            row[key] for key in [*ANOMALIES, "right_censored_allocations"])
        return {"kind": "summary", **row, "duration_ns": max(self.end - self.start, 0),
                "lifetime_population": "completed",
                "lifetime_evidence": "complete" if complete else "partial"}

    def report(self, top=20, occurrences=40, name=None, min_live_bytes=0, sort="live"):
        def wanted(rows):
            return [row for row in rows if name in (None, row["name"])]

        every_pool = [self.pool_row(key) for key in list(self.pools)]
        pools = [row for row in wanted(every_pool) if row["live_bytes"] >= min_live_bytes]
        pools.sort(key=lambda row: ([-row[key] for key in SORTS[sort]], row["name"].encode(),
                                    "marked" in row))
        lifetimes = sorted(wanted(self.lifetimes), key=lambda row: (
            -row["lifetime_ns"], not row["valid_time"], row["name"].encode(), row["address"]))
        live = wanted({"kind": "live", **place(block), "thread": block["thread"],
                       "age_ns": max(self.end - block["time_ns"], 0)}
                      for block in self.live.values() if block["size"] >= min_live_bytes)
        live.sort(key=lambda row: (-row["size"], row["name"].encode(), row["address"],
                                   row.get("process", 0), row.get("heap", 0)))
        rows = [{**self.summary(every_pool), "names": len(pools), "sort": sort},
                *pools[:top], *lifetimes[:occurrences], *live[:top]]
        return [{"schema": "tracy.memory/v1", **row} for row in rows]
