"""Time that `audit` adds to iterating a pipeline, at 100,000 and at a million rows.

A row is eight floats and a class. The pipeline shuffles them in each epoch and cuts NumPy batches
of 32, so it costs little itself. Plain iteration of two epochs and an audit of two epochs take
turns, three times. The figure is the difference of their medians. The audit must find nothing.
"""

import statistics
import time
from collections.abc import Iterator

import numpy as np

import wellfed as wf

SIZES, BATCH_SIZE, EPOCHS, REPEATS = (100_000, 1_000_000), 32, 2, 3


def measure(rows: int) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    x, y = rng.random((rows, 8), dtype=np.float32), rng.integers(10, size=rows)

    def pipeline(epoch: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        order = rng.permutation(rows)
        for start in range(0, rows, BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            yield x[batch], y[batch]

    plain, audited = [], []
    for _ in range(REPEATS):
        began = time.perf_counter()
        for epoch in range(EPOCHS):
            for _batch in pipeline(epoch):
                pass
        between = time.perf_counter()
        report = wf.audit(pipeline, epochs=EPOCHS, max_batches=rows)
        plain.append(between - began)
        audited.append(time.perf_counter() - between)
        assert not report.findings, report
    return statistics.median(plain), statistics.median(audited)


def run() -> Iterator[tuple[str, str]]:
    added = []
    for rows in SIZES:
        plain, audited = measure(rows)
        added.append(audited - plain)
        yield (
            f"time to audit {EPOCHS} epochs of {rows:,} small rows",
            f"{added[-1]:.2f} s above the {plain:.2f} s of iterating them "
            f"({1e6 * added[-1] / (rows * EPOCHS):.1f} microseconds for each row read)",
        )
    yield (
        f"growth of that time for {SIZES[1] // SIZES[0]} times the rows",
        f"{added[1] / added[0]:.1f} times",
    )
