"""Fit Chinese text into a picture, in whatever language the package speaks."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from wellfed._wrapping import columns, wrap_by_columns
from wellfed.show._fonts import families

_INCHES_FOR_A_LINE = 0.27


def is_wide(text: str) -> bool:
    return columns(text) > len(text)


def fitted(text: str, width: float) -> str:
    """Break text that has wide characters into lines of `width` columns. Other text stays whole.

    >>> fitted("打乱之后", 4).splitlines(), fitted("after the shuffle", 4)
    (['打乱', '之后'], 'after the shuffle')
    """
    if not is_wide(text):
        return text
    wrapped = (wrap_by_columns(line, int(width)) for line in text.splitlines())
    return "\n".join(line for lines in wrapped for line in lines)


def make_room(
    figure: Figure, texts: Iterable[str], *, has_room_for: int = 1, times: int = 1
) -> None:
    """Make the figure taller, for the lines of the tallest of these `fitted` texts."""
    lines = max((len(text.splitlines()) for text in texts if is_wide(text)), default=0)
    more = times * max(0, lines - has_room_for)
    figure.set_figheight(figure.get_figheight() + more * _INCHES_FOR_A_LINE)


def bold(text: str, color: str = "black") -> dict[str, Any]:
    """The properties of bold text. The Chinese fonts have one weight, so an outline thickens it."""
    if is_wide(text):
        return {"path_effects": [withStroke(linewidth=0.6, foreground=color)]}
    return {"fontweight": "bold", "fontfamily": families()[0]}


def ends_of(text: str, width: int) -> tuple[str, str]:
    """The start and the end of a text, each of at most `width` columns.

    >>> ends_of("先打乱 then batch", 5)
    ('先打', 'batch')
    """
    widths = [columns(character) for character in text]
    head = bisect_right(list(accumulate(widths)), width)
    tail = bisect_right(list(accumulate(reversed(widths))), width)
    return text[:head], text[len(text) - tail :]
