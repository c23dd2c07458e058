"""How long the rows are, and which of them a cut-off would shorten."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from wellfed.show._picture import BLUE, ORANGE, Picture, finish, new_figure, read, styled


@styled
def histogram(
    lengths: Any,
    *,
    cutoff: int | None = None,
    axis: str = "length in tokens",
    title: str = "How long the rows are",
) -> Picture:
    """Count the rows by length, and mark those longer than `cutoff`.

    The last bar gathers the very longest rows, which would squeeze the rest into a corner.

    >>> histogram([3, 5, 5, 9], cutoff=5, title="One row is too long")
    One row is too long
    length in tokens: 4 rows from 3 to 9, with a median of 5
    longer than 5: 1 of 4 rows (25.0%)
    """
    items = read("lengths", lengths, 10_000_000)
    if not all(isinstance(n, int) and n >= 0 for n in [*items, int(cutoff or 0)]):
        raise ValueError("Lengths are whole numbers from 0 up. Pass [len(row) for row in rows].")
    values, anchor = np.array(items), int(cutoff or 0)
    top = max(int(np.quantile(values, 0.995, method="higher")), anchor)
    step = 1 + top // 64
    # One edge falls just after the cut-off, so that no bar holds rows from both sides of it.
    edges = np.arange(anchor % step - step, top + 2 * step, step) + 0.5
    counts, _ = np.histogram(np.minimum(values, edges[-1] - 0.5), edges)

    figure = new_figure(4.0)
    axes = figure.subplots()
    colors = [BLUE if cutoff is None or edge < cutoff else ORANGE for edge in edges[:-1]]
    axes.bar(edges[:-1], counts, step, align="edge", color=colors, edgecolor="white", lw=0.5)
    gathered = f" (the last bar holds all up to {values.max():,})" * int(values.max() > edges[-1])
    axes.set(xlabel=axis + gathered, ylabel="rows", xlim=(-0.5, edges[-1]), ymargin=0.15)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    facts = [
        f"{axis}: {len(values):,} rows from {values.min():,} to {values.max():,}, "
        f"with a median of {np.median(values):,g}"
    ]
    if cutoff is not None:
        over = values > cutoff
        facts.append(
            f"longer than {cutoff:,}: {over.sum():,} of {len(over):,} rows ({over.mean():.1%})"
        )
        axes.axvline(cutoff + 0.5, color="black", ls="--")
        side = "left" if cutoff < top / 2 else "right"
        place = axes.get_xaxis_transform()
        axes.text(cutoff + 0.5, 0.98, f"  {facts[-1]}  ", transform=place, ha=side, va="top")
    return finish(figure, title, facts)
