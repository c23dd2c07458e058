"""How long the rows are, and which of them a cut-off would shorten."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from wellfed._language import later, say, say_count
from wellfed.show._fitting import fitted
from wellfed.show._picture import BLUE, FULL_LINE, ORANGE, Picture, finish, new_figure, read, styled
from wellfed.show._words import Default, stated, worded


@styled
def histogram(
    lengths: Any,
    *,
    cutoff: int | None = None,
    axis: str = Default(later("length in tokens")),
    title: str = Default(later("How long the rows are")),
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
        raise ValueError(
            say("Lengths are whole numbers from 0 up. Pass [len(row) for row in rows].")
        )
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
    label = axis = worded(axis)
    if values.max() > edges[-1]:
        label = say("{axis} (the last bar holds all up to {most:,})", axis=axis, most=values.max())
    axes.set(xlabel=fitted(label, FULL_LINE), ylabel=say("rows"))
    axes.set(xlim=(-0.5, edges[-1]), ymargin=0.15)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    spread = say_count(
        "{count:,} row from {least:,} to {most:,}, with a median of {median:,g}",
        "{count:,} rows from {least:,} to {most:,}, with a median of {median:,g}",
        len(values),
        least=values.min(),
        most=values.max(),
        median=np.median(values),
    )
    facts = [stated(axis, spread)]
    if cutoff is not None:
        over = values > cutoff
        too_long = say(
            "longer than {cutoff:,}: {count:,} of {total:,} rows ({share:.1%})",
            cutoff=cutoff,
            count=over.sum(),
            total=len(over),
            share=over.mean(),
        )
        facts.append(too_long)
        axes.axvline(cutoff + 0.5, color="black", ls="--")
        side = "left" if cutoff < top / 2 else "right"
        place = axes.get_xaxis_transform()
        axes.text(cutoff + 0.5, 0.98, f"  {too_long}  ", transform=place, ha=side, va="top")
    return finish(figure, title, facts)
