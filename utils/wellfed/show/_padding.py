"""How much of each batch is padding."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from wellfed._language import later, say, say_count
from wellfed.show._fields import with_names
from wellfed.show._fitting import make_room
from wellfed.show._picture import (
    BLUE,
    GREY,
    IGNORED,
    PALETTE,
    SKY,
    Picture,
    add_legend,
    filled,
    finish,
    named,
    new_figure,
    plain,
    read,
    styled,
)
from wellfed.show._words import Default, stated

_OUTSIDE, _PADDING, _NO_LABEL, _FIRST_CLASS = 3, 0, 4, 5
_COLORS = to_rgba_array([GREY, BLUE, SKY, "white", "black", *PALETTE])


@styled
def padding(
    methods: Any,
    *,
    title: str = Default(later("Tokens and padding in each batch")),
    width: int = 0,
    names: Sequence[str] = (),
) -> Picture:
    """Draw batches as a grid of tokens and padding, in one panel for each caption, to one scale.

    `methods` is a batch, an iterable of batches, or a dict of either by caption. A batch is a dict
    with an `attention_mask`, that mask alone, or `(input_ids, attention_mask, labels)`. In a packed
    row, number the examples in the mask (1, 1, 2, 2, 2, 0), or give `position_ids` that start again
    from 0 with each example.

    The axis is at least `width` long, so that several pictures can share a scale. Given the `names`
    of up to ten classes, each row takes the colour of its class in the batch's `labels`.

    >>> padding({"padded": [[1, 1, 1], [1, 0, 0]], "packed": [[1, 1, 1, 2]]}, title="Two ways")
    Two ways
    padded: 1 batch, 2 rows, 3 wide; 2 of 6 positions are padding (33%)
    packed: 1 batch, 1 row, 4 wide; 0 of 4 positions are padding (0%)
    """
    is_batch = isinstance(methods, Mapping) and {"attention_mask", "input_ids"} & set(methods)
    methods = named([methods] if is_batch else methods, say("batches"))
    given = {name: _batches_of(name, batches) for name, batches in methods.items()}
    masks = {name: [_mask_of(name, batch) for batch in given[name]] for name in given}
    height = max(sum(map(len, batches)) for batches in masks.values())
    width = max(width, *(mask.shape[1] for batches in masks.values() for mask in batches))

    figure = new_figure(min(4.7, 2.4 + 0.2 * height))
    panels = figure.subplots(1, len(masks), sharex=True, sharey=True, squeeze=False)[0]
    facts = []
    for axes, (name, batches) in zip(panels, masks.items(), strict=True):
        pairs = zip(given[name], batches, strict=True)
        _draw(axes, [_shades(name, batch, mask, names) for batch, mask in pairs], height, width)
        padded, size = sum((m == 0).sum() for m in batches), sum(m.size for m in batches)
        caption = filled(name, max(10, 80 // len(masks)))
        share = say("{share:.0%} padding", share=padded / size)
        axes.set_title(f"{caption}\n{share}", loc="left")
        waste = say(
            "{padded:,} of {size:,} positions are padding ({share:.0%})",
            padded=padded,
            size=size,
            share=padded / size,
        )
        facts.append(stated(name, _extent(batches), waste))
    make_room(figure, [axes.get_title("left") for axes in panels], has_room_for=2)
    panels[0].set_ylabel(say("row"))
    legend = {say("token"): BLUE, say("padding"): GREY}
    if names:
        legend = {**dict(zip(names, PALETTE, strict=False)), say("padding"): GREY}
        if any(IGNORED in plain(batch["labels"]) for own in given.values() for batch in own):
            legend[say("no label")] = "black"
    elif any(mask.max() > 1 for batches in masks.values() for mask in batches):
        legend[say("token of the next example in a packed row")] = SKY
    add_legend(figure, legend)
    return finish(figure, title, facts)


def _extent(masks: list[np.ndarray]) -> str:
    height, widths = sum(map(len, masks)), [mask.shape[1] for mask in masks]
    batches = say_count("{count:,} batch", "{count:,} batches", len(masks))
    rows = say_count("{height:,} row", "{height:,} rows", height, height=height)
    least, most = min(widths), max(widths)
    if least == most:
        return say("{batches}, {rows}, {width} wide", batches=batches, rows=rows, width=most)
    return say(
        "{batches}, {rows}, {least} to {most} wide",
        batches=batches,
        rows=rows,
        least=least,
        most=most,
    )


def _shades(name: str, batch: Any, mask: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each position, the index of its colour."""
    if not names:
        return np.where(mask, 2 - mask % 2, _PADDING)
    if len(names) > len(PALETTE):
        raise ValueError(
            say("At most {most} classes can be told apart. Leave out `names`.", most=len(PALETTE))
        )
    labels = np.array(plain(batch.get("labels") if isinstance(batch, Mapping) else None))
    if labels.shape != (len(mask),) or not np.isin(labels, [IGNORED, *range(len(names))]).all():
        raise ValueError(
            say(
                "To colour by class, each batch of {name!r} must be a dict with 'labels': "
                "one number from 0 to {last} for each row.",
                name=name,
                last=len(names) - 1,
            )
        )
    shades = np.where(labels == IGNORED, _NO_LABEL, _FIRST_CLASS + labels.astype(int))
    return np.where(mask, shades[:, None], _PADDING)


def _draw(axes: Axes, batches: list[np.ndarray], height: int, width: int) -> None:
    grid, top = np.full((height, width), _OUTSIDE), 0
    for shades in batches:
        grid[top : top + len(shades), : shades.shape[1]] = shades
        top += len(shades)
        if 1 < len(batches) <= 40:
            axes.hlines(top, 0, shades.shape[1], color="black", lw=0.8)
    # Fewer pixels than rows are enough, and a whole corpus would not fit in memory as colours.
    shown = grid[:: 1 + height // 1000, :: 1 + width // 2000]
    axes.imshow(
        _COLORS[shown], aspect="auto", interpolation="nearest", extent=(0, width, height, 0)
    )
    if height <= 40:
        axes.hlines(range(height), 0, width, color="white", lw=1, zorder=1)
    if width <= 40:
        axes.vlines(range(width), 0, height, color="white", lw=1, zorder=1)
    axes.set(xlabel=say("position"), xlim=(0, width), ylim=(height, 0))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 4, 8, 10]))


def _batches_of(name: str, batches: Any) -> list[Any]:
    items = [batches] if isinstance(batches, Mapping) else read(name, batches, 5000)
    first = items[0]
    if isinstance(first, list) and not any(isinstance(x, list | Mapping) for x in first):
        items = [items]
    whole = with_names(items)
    # Several masks would pass for one batch's fields, but no mask holds a number above its width.
    if isinstance(whole, dict) and "attention_mask" in whole:
        ids = whole["input_ids"]
        if ids.max() > ids.shape[1]:
            return [whole]
    return [with_names(item) for item in items]


def _mask_of(name: str, batch: Any) -> np.ndarray:
    """0 on padding, and elsewhere the number of the example within its row."""
    if not isinstance(batch, Mapping):
        mask = _grid(name, batch)
    elif "position_ids" in batch:
        starts = _grid(name, batch["position_ids"]) == 0
        real = _grid(name, batch.get("attention_mask", np.ones_like(starts))) > 0
        mask = real * np.maximum(1, (starts & real).cumsum(axis=1))
    else:
        mask = _grid(name, batch.get("attention_mask"))
    if mask.min() < 0 or mask.max() > mask.shape[1]:
        raise ValueError(
            say(
                "{name!r} holds values from {low} to {high}, so it is not a mask. "
                "Pass the attention_mask, and not the input_ids.",
                name=name,
                low=mask.min(),
                high=mask.max(),
            )
        )
    return mask


def _grid(name: str, rows: Any) -> np.ndarray:
    try:
        grid = np.array(plain(rows), dtype=np.int64)
        if grid.ndim == 2 and grid.size:
            return grid
    except (TypeError, ValueError):
        pass
    raise ValueError(
        say(
            "Each batch of {name!r} must be a mask of shape (rows, positions), or a dict with such "
            "an 'attention_mask'. Are its rows padded to one length?",
            name=name,
        )
    )
