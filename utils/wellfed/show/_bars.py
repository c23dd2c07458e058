"""A few figures side by side."""

from collections.abc import Collection, Mapping

from wellfed._language import say
from wellfed.show._fitting import fitted, make_room
from wellfed.show._picture import (
    BLUE,
    CAPTION,
    FULL_LINE,
    ORANGE,
    Picture,
    finish,
    named,
    new_figure,
    styled,
)
from wellfed.show._words import stated


@styled
def bars(
    values: dict[str, float],
    *,
    axis: str,
    title: str,
    style: str = "{:.2f}",
    highlight: Collection[str] = (),
    intervals: Mapping[str, tuple[float, float]] | None = None,
    limit: float | None = None,
) -> Picture:
    """Draw one bar for each value. `axis` names the quantity, and `style` formats a value.

    `intervals` gives bars an error bar, from low to high. `limit` is the largest value that is
    possible: pictures with the same limit and captions have the same scale.

    >>> bars({"before": 0.5, "after": 0.8}, axis="accuracy", title="A gain", style="{:.0%}")
    A gain
    accuracy: before 50%; after 80%
    >>> bars({"after": 0.8}, axis="accuracy", title="How sure?", intervals={"after": (0.7, 0.9)})
    How sure?
    accuracy: after 0.80 (0.70 to 0.90)
    """
    lengths = {name: float(value) for name, value in named(values, say("value")).items()}
    spans = {str(name): span for name, span in (intervals or {}).items()}
    _require_spans(spans, lengths)
    figure = new_figure(1.3 + 0.5 * len(lengths))
    axes = figure.subplots()
    colors = [ORANGE if name in highlight else BLUE for name in lengths]
    captions = [fitted(name, CAPTION) for name in lengths]
    make_room(figure, captions, has_room_for=2, times=len(captions))
    drawn = axes.barh(captions, list(lengths.values()), color=colors, height=0.7)
    labels = {name: style.format(value) for name, value in lengths.items()}
    axes.bar_label(drawn, ["" if name in spans else labels[name] for name in lengths], padding=5)
    for row, name in enumerate(lengths):
        if name in spans:
            low, high = spans[name]
            labels[name] = say(
                "{value} ({low} to {high})",
                value=labels[name],
                low=style.format(low),
                high=style.format(high),
            )
            axes.plot([low, high], [row, row], color="black", lw=2, marker="|", ms=14, mew=2)
            offset = "offset points"  # not a message
            axes.annotate(labels[name], (high, row), (6, 0), "data", offset, va="center")
    axes.set(xlabel=fitted(axis, FULL_LINE - CAPTION), xmargin=0.15, xticks=[])
    if limit is not None:
        # The labels stand to the right of the bars, and an interval makes them long.
        axes.set_xlim(0, limit * (1.5 if spans else 1.15))
    axes.spines["bottom"].set_visible(False)
    axes.invert_yaxis()
    figures = [say("{name} {value}", name=name, value=label) for name, label in labels.items()]
    return finish(figure, title, [stated(axis, *figures)])


def _require_spans(spans: Mapping[str, tuple[float, float]], lengths: dict[str, float]) -> None:
    for name, (low, high) in spans.items():
        if name not in lengths:
            raise ValueError(say("intervals has {name!r}, and no bar has that caption.", name=name))
        if low > high:
            raise ValueError(
                say(
                    "The interval of {name!r} is ({low}, {high}). Put its low end first.",
                    name=name,
                    low=low,
                    high=high,
                )
            )
