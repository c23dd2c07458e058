"""Rows of small images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from wellfed._language import listed, say, say_count
from wellfed.show._fitting import bold, fitted, make_room
from wellfed.show._picture import (
    ORANGE,
    RED,
    WIDTH,
    Picture,
    add_legend,
    finish,
    named,
    new_figure,
    plain,
    read,
    styled,
)
from wellfed.show._pixels import channels_last, displayable
from wellfed.show._words import stated

_NAME_WIDTH, _CAPTIONS_WIDTH = 12, 96  # In columns of text.


@styled
def images(
    rows: Any,
    *,
    title: str,
    captions: dict[str, Sequence[str]] | None = None,
    true_captions: Sequence[str] | None = None,
    originals: Any = None,
) -> Picture:
    """Draw a row of images for each name in `rows`. `captions` has each row's labels, by name.

    An image is grey, or has its channels first or last.

    Two options compare every row with the truth, and take one item for each column. A caption
    that differs from `true_captions` is marked as wrong. A pixel that differs from `originals`
    is drawn in orange.

    >>> images({"blank": np.zeros((2, 28, 28))}, title="Nothing", captions={"blank": ["a", "b"]})
    Nothing
    blank: 2 images of shape (28, 28): a, b
    """
    arrays = {name: _arrays(name, row) for name, row in named(rows, say("images")).items()}
    before = None if originals is None else _arrays("originals", originals)
    columns = max(map(len, arrays.values()))
    side = min(1.6, (WIDTH - 1.2) / columns)
    figure = new_figure(0.6 + (side + 0.35 * bool(captions)) * len(arrays))
    panels = figure.subplots(len(arrays), columns, squeeze=False)
    for axes in panels.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    facts = []
    for line, (name, row) in zip(panels, arrays.items(), strict=True):
        key = name if isinstance(rows, dict) else "images"
        labels = [str(label) for label in plain((captions or {}).get(key, ()))]
        shown, note = displayable([channels_last(name, image) for image in row])
        for axes, image in zip(line, shown, strict=False):
            axes.imshow(image, cmap="gray_r", interpolation="nearest")
        for axes, label in zip(line, labels, strict=False):
            axes.set_xlabel(fitted(label, _CAPTIONS_WIDTH / columns), size=11)
        line[0].set_ylabel(fitted(name, _NAME_WIDTH), rotation=0, ha="right", va="center")
        size = say_count(
            "{count} image of shape {shape}",
            "{count} images of shape {shape}",
            len(row),
            shape=row[0].shape,
        )
        fact = stated(name, size)
        facts.append(stated(fact, listed(labels)) if labels else fact)
        if note:
            facts.append(f"  {note}")
        if true_captions is not None and labels:
            wrong = _mark_wrong_captions(line, labels, plain(true_captions))
            note = say("wrong captions: {count} of {total}", count=wrong, total=len(labels))
            facts.append(f"  {note}")
        make_room(figure, [axes.get_xlabel() for axes in line])
        if before is not None:
            changed = _mark_changed_pixels(line, row, before)
            note = say("changed images: {count} of {total}", count=changed, total=len(row))
            facts.append(f"  {note}")
    if before is not None:
        add_legend(figure, {say("changed pixels"): ORANGE})
    return finish(figure, title, facts)


def _arrays(name: str, row: Any) -> list[np.ndarray]:
    found = read(name, row, 16)
    try:
        return [np.array(image) for image in found]
    except ValueError:
        raise ValueError(
            say("{name!r} must hold images alone, without their labels.", name=name)
        ) from None


def _mark_wrong_captions(line: Sequence[Axes], labels: list[str], truths: Sequence[str]) -> int:
    if len(truths) != len(labels):
        raise ValueError(
            say(
                "A row has {captions} captions, and true_captions has {truths}. "
                "Pass one true caption for each column.",
                captions=len(labels),
                truths=len(truths),
            )
        )
    wrong = 0
    for axes, label, truth in zip(line, labels, truths, strict=False):
        if label != str(truth):
            wrong += 1
            marked = fitted(f"\N{BALLOT X} {label}", _CAPTIONS_WIDTH / len(line))
            axes.set_xlabel(marked, size=11, color=RED, **bold(marked, RED))
            axes.set_frame_on(True)
            axes.spines[:].set(visible=True, color=RED, linewidth=2.5)
    return wrong


def _mark_changed_pixels(
    line: Sequence[Axes], row: list[np.ndarray], originals: list[np.ndarray]
) -> int:
    if [image.shape for image in row] != [image.shape for image in originals]:
        raise ValueError(
            say(
                "The originals do not match a row in number or in shape. "
                "Pass one original for each column, with the same shape as that column's images."
            )
        )
    changed = 0
    for axes, image, original in zip(line, row, originals, strict=False):
        differs = np.atleast_3d(channels_last("originals", image != original)).any(axis=2)
        overlay = np.zeros((*differs.shape, 4))
        overlay[differs] = to_rgba(ORANGE)
        axes.imshow(overlay, interpolation="nearest")
        changed += bool(differs.any())
    return changed
