"""The picture that a cell shows, and the look that all pictures share."""

import base64
import io
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from html import escape
from itertools import islice
from typing import Any, Final, TypeVar, cast

import matplotlib
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.rcsetup import cycler
from PIL import Image

from wellfed._language import say
from wellfed._wrapping import columns, wrap_by_columns
from wellfed.show._fitting import bold, fitted, is_wide, make_room
from wellfed.show._fonts import families
from wellfed.show._words import worded

# Okabe and Ito's colour-blind-safe set, with three of Paul Tol's to reach ten classes.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, YELLOW, GREY = "#56B4E9", "#CC79A7", "#F0E442", "#DDDDDD"
PALETTE = (BLUE, ORANGE, GREEN, RED, SKY, PINK, YELLOW, "#332288", "#882255", "#777777")
WIDTH = 9.5
FULL_LINE = 84  # The columns of text that fit above a panel as wide as the picture.
CAPTION = 32  # The columns of a caption to the left of a panel.
IGNORED = -100  # The label that a loss skips.

_STYLE: Any = {
    "font.size": 13,
    "axes.titlesize": 13,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
    "text.parse_math": False,
}
_LEGEND_WIDTH, _SWATCH_WIDTH = 100, 8  # In columns of text.
_Drawing = TypeVar("_Drawing", bound=Callable[..., "Picture"])


@dataclass(frozen=True, repr=False)
class Picture:
    """A PNG or a piece of HTML, and the text that stands for it.

    >>> Picture("A greeting", html="<p>Hello</p>")
    A greeting
    """

    text: str
    png: bytes | None = None
    html: str | None = None

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        if self.png is None:
            return {"text/html": self.html or ""}, {}
        encoded = base64.b64encode(self.png).decode("ascii")
        return {"image/png": encoded}, {"image/png": {"alt": self.text}}


def styled(draw: _Drawing) -> _Drawing:
    """Give a drawing function the course's look, and leave the student's own plots alone."""

    @wraps(draw)
    def in_style(*arguments: Any, **options: Any) -> Picture:
        with matplotlib.rc_context(_STYLE | {"font.family": families()}):
            return draw(*arguments, **options)

    return cast(_Drawing, in_style)


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), dpi=100, layout="constrained", facecolor="white")


def finish(figure: Figure, title: str, facts: Iterable[str]) -> Picture:
    """Add the title, and render. `facts` are the lines of the text form."""
    title = worded(title)
    heading = filled(title, 76)
    make_room(figure, [heading])
    figure.suptitle(heading, x=0.01, ha="left", fontsize=15, **bold(title))
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=100)
    # A palette PNG is a third of the size, and notebooks store their pictures.
    Image.open(full).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        small, "png", optimize=True
    )
    return Picture(
        "\n".join(line.replace("\n", " ") for line in [title, *facts]), png=small.getvalue()
    )


def filled(text: str, width: int) -> str:
    """Break text of any script into lines of `width` columns."""
    if is_wide(text):
        return "\n".join(wrap_by_columns(text, width, break_long_words=True))
    return textwrap.fill(text, width)


def add_legend(figure: Figure, colors: dict[Any, str], abreast: int = 5) -> None:
    labels = [fitted(str(name), FULL_LINE) for name in colors]
    if any(map(is_wide, labels)):
        while abreast > 1 and _legend_width(labels, abreast) > _LEGEND_WIDTH:
            abreast -= 1
        stacks = np.array_split(np.array(labels), abreast)
        make_room(figure, ["\n".join(stack) for stack in stacks])
    pairs = zip(labels, colors.values(), strict=True)
    patches = [Patch(color=color, label=label) for label, color in pairs]
    place: Final = "outside lower center"  # not a message
    figure.legend(handles=patches, loc=place, ncols=abreast, handlelength=1)


def _legend_width(labels: list[str], abreast: int) -> int:
    """matplotlib shares out the entries as array_split does."""
    stacks = np.array_split([columns(label) for label in labels], abreast)
    return sum(_SWATCH_WIDTH + max(stack) for stack in stacks if len(stack))


def ink_on(color: Any) -> str:
    """Black or white, whichever reads on this background."""
    return "black" if np.dot(to_rgb(color), (0.299, 0.587, 0.114)) > 0.5 else "white"


def inert(text: str) -> str:
    """Escape the text, and keep a notebook from reading what lies between two $ as a formula."""
    return escape(text).replace("$", "<span>$</span>")


def plain(value: Any) -> Any:
    """Turn either framework's tensors, and arrays, into Python numbers and lists."""
    if not hasattr(value, "tolist") and hasattr(value, "numpy"):
        value = value.numpy()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value


def read(name: str, pipeline: Iterable[Any], most: int) -> list[Any]:
    """Read one pass of a pipeline, which may be empty or endless by mistake."""
    items = [plain(item) for item in islice(pipeline, most + 1)]
    if not items:
        raise ValueError(
            say("{name!r} is empty. If it is an iterator, it may have been used up.", name=name)
        )
    if len(items) > most:
        raise ValueError(
            say(
                "{name!r} has more than {most:,} elements, too many to draw. "
                "Pass its start, with take() or itertools.islice().",
                name=name,
                most=most,
            )
        )
    return items


def named(rows: Any, what: str, *, is_caption: bool = True) -> dict[str, Any]:
    """Accept a dict from captions to rows, or one row, which `what` may serve as a caption."""
    if not isinstance(rows, dict):
        return {what if is_caption else "": rows}
    if not rows:
        raise ValueError(
            say("There is nothing to draw. Pass a dict from a caption to its {what}.", what=what)
        )
    return {str(name): row for name, row in rows.items()}
