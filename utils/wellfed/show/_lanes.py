"""A diagram of who does what at the same time. Measured spans belong in `timeline`."""

from collections.abc import Collection, Sequence

from wellfed._language import listed, say
from wellfed._wrapping import columns
from wellfed.show._fitting import fitted, make_room
from wellfed.show._picture import (
    CAPTION,
    RED,
    SKY,
    Picture,
    finish,
    ink_on,
    named,
    new_figure,
    styled,
)
from wellfed.show._words import stated

_LANE_WIDTH = 100  # In columns of text, with the caption.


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
    steps = {name: list(row) for name, row in named(rows, say("steps")).items()}
    _require_lengths(steps)
    figure = new_figure(1.2 + 0.8 * len(steps))
    axes = figure.subplots()
    captions = [fitted(name, CAPTION) for name in steps]
    room = _LANE_WIDTH - min(CAPTION, max(map(columns, steps)))
    longest = max(sum(length for _, length in row) for row in steps.values())
    for y, row in enumerate(steps.values()):
        start = 0.0
        for label, length in row:
            if label:
                color = RED if label in highlight else SKY
                box = axes.barh(y, length, 0.75, start, color=color, edgecolor="white", lw=2)
                text = fitted(str(label), room * length / longest)
                axes.bar_label(box, [text], label_type="center", color=ink_on(color), size=12)
            start += length
    texts = [*captions, *(text.get_text() for text in axes.texts)]
    make_room(figure, texts, has_room_for=2, times=len(steps))
    caveat = say("(a diagram, not a measurement)")
    axes.set(xlabel=say("time →   {caveat}", caveat=caveat), xticks=[], xmargin=0)
    axes.set_yticks(range(len(steps)), captions)
    axes.set(xlim=(0, None), ylim=(len(steps) - 0.5, -0.5))
    idle = say("idle")
    facts = [stated(name, listed(step or idle for step, _ in row)) for name, row in steps.items()]
    return finish(figure, title, [caveat, *facts])


def _require_lengths(steps: dict[str, list[tuple[str, float]]]) -> None:
    for name, row in steps.items():
        for label, length in row:
            if not 0 < length < float("inf"):
                raise ValueError(
                    say(
                        "{label!r} in {name!r} needs a positive length, not {length}.",
                        label=label,
                        name=name,
                        length=length,
                    )
                )
