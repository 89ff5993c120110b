"""Reads a stored timeline, and writes the input of the lane tests/lanes/timed.c."""
import gzip
import json
from types import SimpleNamespace


def script(*lines):
    return "".join("\t".join(map(str, words)) + "\n" for words in lines)


def load_timeline(path):
    """Its header, its tracks, and its events by kind, with names and stacks written out."""
    header, *rows = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    tracks, names, functions, stacks, events = [], [], [], [[]], {}
    for row in rows:
        if "events" in row:
            kind, track = row.pop("events"), row.pop("track")
            for key, table in ("name", names), ("stack", stacks):
                if key in row:
                    row[key] = [table[number] for number in row[key]]
            events.setdefault(kind, []).extend(
                dict(zip(row, cells), track=track) for cells in zip(*row.values()))
        elif "track" in row:
            tracks.append(row)
        elif "frame" in row:
            functions.append(row["function"])
        elif "calls" in row:
            for frame, caller in zip(row["calls"], row["callers"]):
                stacks.append([functions[frame], *stacks[caller]])
        else:
            names.extend(row["names"])
    return SimpleNamespace(header=header, tracks=tracks, events=events)
