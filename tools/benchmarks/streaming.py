"""Peak memory while streaming Parquet shards with `datasets`, beside loading them all.

A row is an id and 3,072 random bytes, which no compression shrinks. A shard has 8,000 rows, in row
groups of 1,000. The small data is 4 shards and the large data 40. Each reading runs in a fresh
process with the same imports, visits every row, and must return the right sum of ids. This process
samples its resident memory every 2 ms. Figures are medians of three turns. Loading the large data
takes several times the memory of the imports, so a stream that kept its rows could not pass.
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
import pyarrow as pa
import pyarrow.parquet as pq

import wellfed as wf

ROW_BYTES, SHARD_ROWS, SMALL, LARGE, TURNS, ALLOWED = 3072, 8000, 4, 40, 3, 0.2
READER = """
import sys, datasets, pyarrow.parquet as pq
datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
method, cache, *files = sys.argv[1:]
if method == "streaming":
    rows = datasets.load_dataset(
        "parquet", data_files=files, split="train", streaming=True, cache_dir=cache
    )
elif method == "loading it all":
    rows = (row for batch in pq.read_table(files).to_batches(1000) for row in batch.to_pylist())
else:
    rows = []
print(sum(row["id"] for row in rows))
"""


def run() -> Iterator[tuple[str, str]]:
    methods = ("streaming", "loading it all")
    peaks: dict[tuple[str, int], list[float]] = {
        (m, n): [] for m in methods for n in (SMALL, LARGE)
    }
    with tempfile.TemporaryDirectory() as folder:
        files = [_write_shard(Path(folder), number) for number in range(LARGE)]
        sizes = [sum(file.stat().st_size for file in files[:n]) / 1e6 for n in (SMALL, LARGE)]
        yield "data", f"{sizes[0]:,.0f} MB, then {sizes[1]:,.0f} MB"
        yield "peak memory of the imports alone", f"{_peak('nothing', folder, []):,.0f} MB"
        for method, count in [*peaks] * TURNS:
            peaks[method, count].append(_peak(method, folder, files[:count]))
    growth = {}
    for method in methods:
        small, large = (statistics.median(peaks[method, count]) for count in (SMALL, LARGE))
        growth[method] = large / small - 1
        figure = f"{small:,.0f} MB, then {large:,.0f} MB ({growth[method]:+.0%})"
        yield f"peak memory, {method}", figure
    if growth["loading it all"] < 1:
        raise AssertionError("The data is too small to tell streaming from loading.")
    if growth["streaming"] >= ALLOWED:
        raise AssertionError(f"Streaming's peak memory grew by {ALLOWED:.0%} or more.")


def _write_shard(folder: Path, number: int) -> Path:
    rng, path = np.random.default_rng(number), folder / f"{number:02}.parquet"
    ids = np.arange(SHARD_ROWS) + number * SHARD_ROWS
    table = pa.table({"id": ids, "pixels": [rng.bytes(ROW_BYTES) for _ in ids]})
    pq.write_table(table, path, row_group_size=1000)
    return path


def _peak(method: str, folder: str, files: list[Path]) -> float:
    """Sampled, since on Linux a child's own record of its peak starts from its parent's."""
    command, peak = [sys.executable, "-c", READER, method, folder, *map(str, files)], 0
    with wf.deadline(300), subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        # On Windows, a virtual environment's python.exe only launches the real one.
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                family = [process, *(process.children() if sys.platform == "win32" else ())]
                peak = max(peak, *(member.memory_info().rss for member in family))
            time.sleep(0.002)
        printed = child.communicate()[0]
    if child.returncode or int(printed) != sum(range(len(files) * SHARD_ROWS)):
        raise AssertionError(f"The reader failed, or missed rows, while {method}.")
    return peak / 1e6
