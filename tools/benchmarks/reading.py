"""Time and peak memory of `read_examples`, beside pandas, at 100,000 and a million rows.

The English reviews are numbered and repeated to each size, and saved as UTF-8 CSV and as JSON
Lines. pandas is told the format and checks nothing; `read_examples` is told only the path, and also
builds a `Dataset`. Each reading has a fresh process, and must return every row. The time leaves out
the imports. The memory is the most by which the process grew, sampled from outside every 5 ms.
The two take turns, and a figure is the median of three runs, or one run at a million rows.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import wellfed as wf

RUNS = {100_000: 3, 1_000_000: 1}
PEERS = {"csv": "pd.read_csv(path)", "jsonl": "pd.read_json(path, lines=True)"}
CHILD = """
import sys, time, pandas as pd, psutil
from wellfed import read_examples
path = sys.argv[1]
print(psutil.Process().pid, psutil.Process().memory_info().rss, flush=True)
began = time.perf_counter()
rows = {call}
print(len(rows), time.perf_counter() - began)
"""


def measure(call: str, path: Path, rows: int) -> tuple[float, float]:
    """Return seconds and megabytes."""
    command = [sys.executable, "-c", CHILD.format(call=call), str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="ascii") as child:
        assert child.stdout
        pid, before = map(int, child.stdout.readline().split())
        peak = before
        with suppress(psutil.NoSuchProcess):
            while child.poll() is None:
                peak = max(peak, psutil.Process(pid).memory_info().rss)
                time.sleep(0.005)
        count, seconds = child.stdout.read().split()
    assert int(count) == rows
    return float(seconds), (peak - before) / 1e6


def run() -> Iterator[tuple[str, str]]:
    reviews = wf.data.reviews_en().to_pandas()
    for suffix, peer in PEERS.items():
        for rows, runs in RUNS.items():
            table = reviews.iloc[np.arange(rows) % len(reviews)].reset_index(drop=True)
            table["text"] = [f"{i}: {text}" for i, text in enumerate(table["text"])]
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"reviews.{suffix}")
                if suffix == "csv":
                    table.to_csv(path, index=False, encoding="utf-8")
                else:
                    table.to_json(path, orient="records", lines=True)
                size = path.stat().st_size / 1e6
                calls = ("read_examples(path)", peer)
                turns = [[measure(call, path, rows) for call in calls] for _ in range(runs)]
            for at, (what, unit) in enumerate(
                [("time", "{:.2f} s"), ("peak memory", "{:,.0f} MB")]
            ):
                mine, theirs = (statistics.median(t[who][at] for t in turns) for who in (0, 1))
                yield (
                    f"{what} to read {rows:,} rows of {suffix.upper()} ({size:,.0f} MB)",
                    f"read_examples {unit.format(mine)}, pandas {unit.format(theirs)}: "
                    f"{mine / theirs:.1f} times as much",
                )
