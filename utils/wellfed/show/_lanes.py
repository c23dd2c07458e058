"""A diagram of who does what at the same time. Measured spans belong in `timeline`."""

from collections.abc import Collection, Sequence

from wellfed.show._picture import RED, SKY, Picture, finish, ink_on, named, new_figure, styled

_CAPTION = "a diagram, not a measurement"


@styled
def lanes(
    rows: dict[str, Sequence[tuple[str, float]]], *, title: str, highlight: Collection[str] = ()
) -> Picture:
    """Draw each row's `(label, length)` steps end to end. A step with no label is a pause.

    The picture says that it is a diagram, and its axis has no scale.

    >>> lanes({"host": [("ask", 1)], "device": [("", 1), ("work", 2)]}, title="In turn")
    In turn
    (a diagram, not a measurement)
    host: ask
    device: idle, work
    """
    steps = {name: list(row) for name, row in named(rows, "steps").items()}
    figure = new_figure(1.2 + 0.8 * len(steps))
    axes = figure.subplots()
    for y, (name, row) in enumerate(steps.items()):
        start = 0.0
        for label, length in row:
            if not 0 < length < float("inf"):
                raise ValueError(f"{label!r} in {name!r} needs a positive length, not {length}.")
            if label:
                color = RED if label in highlight else SKY
                box = axes.barh(y, length, 0.75, start, color=color, edgecolor="white", lw=2)
                axes.bar_label(box, [label], label_type="center", color=ink_on(color), size=12)
            start += length
    axes.set(xlabel=f"time \N{RIGHTWARDS ARROW}   ({_CAPTION})", xticks=[], xmargin=0)
    axes.set_yticks(range(len(steps)), list(steps))
    axes.set(xlim=(0, None), ylim=(len(steps) - 0.5, -0.5))
    facts = [
        f"{name}: {', '.join(step or 'idle' for step, _ in row)}" for name, row in steps.items()
    ]
    return finish(figure, title, [f"({_CAPTION})", *facts])
