"""Images beside their instance masks, with the slots that only hold padding."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from wellfed._language import say
from wellfed.show._picture import BLUE, ORANGE, Picture, finish, new_figure, read, styled
from wellfed.show._pixels import channels_last, displayable

_MASK_COLORS = LinearSegmentedColormap.from_list("mask", ["white", BLUE])


@styled
def slots(images: Any, masks: Any, *, counts: Any = None, title: str) -> Picture:
    """Draw each image with its masks in a row. Those after its entry in `counts` are padding.

    >>> slots(np.ones((2, 4, 4)), np.ones((2, 1, 4, 4)), counts=[1, 0], title="One is padded")
    One is padded
    masks for each sample: [1, 0]; 1 of 2 slots are padding
    """
    pictures, rows = read("images", images, 8), read("masks", masks, 8)
    pictures, note = displayable([channels_last("images", np.array(x)) for x in pictures])
    real = [len(row) for row in rows] if counts is None else read("counts", counts, 8)
    if not len(pictures) == len(rows) == len(real) or any(
        count not in range(len(row) + 1) or (row and np.ndim(row) != 3)
        for count, row in zip(real, rows, strict=True)
    ):
        raise ValueError(
            say(
                "Each image needs masks of shape (slots, height, width), "
                "and a count of at most slots."
            )
        )
    columns = 1 + max(map(len, rows))
    if columns > 13:
        raise ValueError(say("More than 12 slots are too many to draw. Pass the first of them."))
    figure = new_figure(0.9 + 0.92 * len(rows))
    panels = figure.subplots(len(rows), columns, squeeze=False)
    grey = {"vmin": min(map(np.min, pictures)), "vmax": max(map(np.max, pictures))}
    for index, (line, picture, row) in enumerate(zip(panels, pictures, rows, strict=True)):
        line[0].imshow(picture, cmap="gray", interpolation="nearest", **grey)
        caption = say("sample {row}", row=index)
        line[0].set_ylabel(caption, rotation=0, ha="right", va="center")
        for slot, axes in enumerate(line):
            axes.set(xticks=[], yticks=[], frame_on=slot <= len(row), box_aspect=1)
            axes.spines[:].set(visible=True, color="grey")
            if index == 0:
                axes.set_title(say("mask {index}", index=slot - 1) if slot else say("image"))
        for slot, (axes, mask) in enumerate(zip(line[1:], row, strict=False)):
            axes.imshow(mask, cmap=_MASK_COLORS, vmin=0, vmax=1, interpolation="nearest")
            if slot >= real[index]:
                veil = Rectangle((0, 0), 1, 1, transform=axes.transAxes, color=ORANGE, alpha=0.45)
                axes.add_patch(veil)
                axes.text(0.5, 0.5, say("pad"), transform=axes.transAxes, ha="center", va="center")
    total = sum(map(len, rows))
    fact = say(
        "masks for each sample: {counts}; {padded} of {total} slots are padding",
        counts=real,
        padded=total - sum(real),
        total=total,
    )
    return finish(figure, title, [fact, note] if note else [fact])
