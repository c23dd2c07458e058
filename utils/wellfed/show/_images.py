"""Rows of small images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wellfed.show._picture import WIDTH, Picture, finish, named, new_figure, read, styled


@styled
def images(rows: Any, *, title: str, captions: dict[str, Sequence[str]] | None = None) -> Picture:
    """Draw a row of images for each name in `rows`. `captions` has each row's labels, by name.

    >>> images({"blank": np.zeros((2, 28, 28))}, title="Nothing", captions={"blank": ["a", "b"]})
    Nothing
    blank: 2 images of shape (28, 28): a, b
    """
    arrays = {
        name: [np.array(image) for image in read(name, row, 16)]
        for name, row in named(rows, "images").items()
    }
    columns = max(map(len, arrays.values()))
    side = min(1.6, (WIDTH - 1.2) / columns)
    figure = new_figure(0.6 + (side + 0.35 * bool(captions)) * len(arrays))
    panels = figure.subplots(len(arrays), columns, squeeze=False)
    for axes in panels.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    facts = []
    for line, (name, row) in zip(panels, arrays.items(), strict=True):
        labels = [str(label) for label in (captions or {}).get(name, ())]
        for axes, image in zip(line, row, strict=False):
            axes.imshow(image, cmap="gray_r", interpolation="nearest")
        for axes, label in zip(line, labels, strict=False):
            axes.set_xlabel(label, size=11)
        line[0].set_ylabel(name, rotation=0, ha="right", va="center")
        fact = f"{name}: {len(row)} images of shape {row[0].shape}"
        facts.append(f"{fact}: {', '.join(labels)}" if labels else fact)
    return finish(figure, title, facts)
