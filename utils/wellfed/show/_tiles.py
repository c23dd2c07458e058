"""A few elements as tiles that can be followed by eye."""

from collections.abc import Callable
from typing import Any

from matplotlib.patches import Rectangle

from wellfed._language import later, say
from wellfed._wrapping import columns
from wellfed.show._fitting import fitted, make_room
from wellfed.show._picture import (
    CAPTION,
    GREY,
    PALETTE,
    RED,
    Picture,
    add_legend,
    finish,
    ink_on,
    named,
    new_figure,
    read,
    styled,
)
from wellfed.show._words import Default, stated

_GAP = 0.5
_TILE_WIDTH = 8  # In columns of Chinese text, which is hard to read when it is small.


@styled
def tiles(
    rows: Any,
    *,
    color_by: Callable[[Any], Any] | None = None,
    reference: str | None = None,
    title: str = Default(later("What comes out")),
) -> Picture:
    """Draw each pipeline as a row of tiles. A batch's tiles stand together.

    `rows` is a dict from a caption to an iterable of values, or of batches of values.
    `color_by` maps a value to its name in the legend, or to None for no colour.
    `reference` is the caption of one row: tiles that differ from that row's are drawn in red.

    >>> tiles({"batch(2)": [[0, 1], [2]]}, title="The last batch is short")
    The last batch is short
    batch(2): [0, 1] [2]
    """
    elements = {name: read(name, row, 60) for name, row in named(rows, say("pipeline")).items()}
    placed = [(x, y, value) for y, row in enumerate(elements.values()) for x, value in _place(row)]
    groups = [color_by(value) if color_by else None for _, _, value in placed]
    legend = sorted({group for group in groups if group is not None}, key=str)
    colors = {group: PALETTE[index % len(PALETTE)] for index, group in enumerate(legend)}
    facts = [stated(name, " ".join(map(str, row))) for name, row in elements.items()]
    if reference is not None:
        differs = _differences(elements, str(reference))
        marked = say("differs from {reference}", reference=reference)
        groups = [marked if new else old for new, old in zip(differs, groups, strict=True)]
        colors[marked] = RED
        facts.append(
            say(
                "values that differ from {reference}: {count}",
                reference=reference,
                count=sum(differs),
            )
        )

    figure = new_figure(0.7 + 0.55 * len(elements) + 0.4 * bool(colors))
    axes = figure.subplots()
    width = max([8.0, *(x + 1 for x, _, _ in placed)])
    texts = [fitted(str(value), _TILE_WIDTH) for _, _, value in placed]
    longest = max(map(_width_of, texts), default=1)
    for (x, y, _), text, group in zip(placed, texts, groups, strict=True):
        color = colors.get(group, GREY)
        axes.add_patch(Rectangle((x, y - 0.4), 1, 0.8, facecolor=color, edgecolor="white", lw=1.5))
        size = min(14, 620 / width / max(longest, 1))
        axes.text(x + 0.5, y, text, ha="center", va="center", color=ink_on(color), size=size)
    axes.set(xlim=(0, width), ylim=(len(elements) - 0.5, -0.5), xticks=[], frame_on=False)
    captions = [fitted(name, CAPTION) for name in elements]
    make_room(figure, [*captions, *texts], has_room_for=2, times=len(captions))
    axes.set_yticks(range(len(elements)), captions)
    axes.tick_params(length=0)
    if colors:
        add_legend(figure, colors, abreast=4)
    return finish(figure, title, facts)


def _width_of(text: str) -> int:
    return max(map(columns, text.split("\n")))


def _differences(elements: dict[str, list[Any]], reference: str) -> list[bool]:
    """For each tile, whether the reference row has another value, or none, at its position."""
    if reference not in elements:
        raise ValueError(
            say(
                "reference={reference!r} is no row's caption. Choose from {captions}.",
                reference=reference,
                captions=[*elements],
            )
        )
    expected = dict(_place(elements[reference]))
    return [
        name != reference and (x not in expected or expected[x] != value)
        for name, row in elements.items()
        for x, value in _place(row)
    ]


def _place(row: list[Any]) -> list[tuple[float, Any]]:
    placed, x = [], 0.0
    for element in row:
        batch = element if isinstance(element, list) else [element]
        placed += [(x + offset, value) for offset, value in enumerate(batch)]
        x += len(batch) + _GAP * isinstance(element, list)
    return placed
