"""Which classes each batch holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from wellfed._language import later, say, say_count
from wellfed.show._fitting import fitted
from wellfed.show._picture import (
    FULL_LINE,
    GREY,
    IGNORED,
    PALETTE,
    Picture,
    add_legend,
    finish,
    named,
    new_figure,
    plain,
    read,
    styled,
)
from wellfed.show._words import Default, stated


@styled
def class_mix(
    pipelines: Any,
    *,
    names: Sequence[str] = (),
    title: str = Default(later("The classes in each batch")),
) -> Picture:
    """Draw each batch as a column, coloured by class, in one panel for each pipeline.

    `pipelines` is an iterable of batches, or a dict of them by caption. A batch is an
    `(inputs, labels)` pair, a dict with `labels` or `label`, or the labels alone. In a longer
    tuple, the labels are the field after the first that has one whole number for each row.

    >>> class_mix({"sorted": [[0, 0], [0, 1], [1, 1]]}, title="Two classes")
    Two classes
    sorted: 3 batches, with 1.3 classes each on average; 2 hold one class only
    """
    labels = {
        name: read(name, (_labels_of(name, batch) for batch in pipeline), 5000)
        for name, pipeline in named(pipelines, say("pipeline")).items()
    }
    classes = sorted({label for batches in labels.values() for row in batches for label in row})
    real = [label for label in classes if label != IGNORED]
    colors = {label: PALETTE[index % len(PALETTE)] for index, label in enumerate(real)}
    colors[IGNORED] = GREY
    figure = new_figure(1.5 + 1.3 * len(labels))
    panels = figure.subplots(len(labels), sharex=True, squeeze=False)[:, 0]
    facts = []
    for axes, (name, batches) in zip(panels, labels.items(), strict=True):
        counts = np.array([[batch.count(label) for batch in batches] for label in classes])
        edges = np.arange(len(batches) + 1) + 0.5
        for label, count, top in zip(classes, counts, counts.cumsum(axis=0), strict=True):
            axes.stairs(top, edges, baseline=top - count, fill=True, color=colors[label])
        axes.set_title(fitted(name, FULL_LINE), loc="left")
        axes.set(ylabel=say("rows"), xmargin=0)
        kinds = (counts[[label != IGNORED for label in classes]] > 0).sum(axis=0)
        mix = say_count(
            "{count} batch, with {mean:.1f} classes each on average; {pure} hold one class only",
            "{count} batches, with {mean:.1f} classes each on average; {pure} hold one class only",
            len(batches),
            mean=kinds.mean(),
            pure=(kinds == 1).sum(),
        )
        facts.append(stated(name, mix))
    panels[-1].set_xlabel(say("batch"))
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if len(real) <= len(PALETTE):
        captions: dict[Any, str] = {**dict(enumerate(names)), IGNORED: say("no label")}
        add_legend(figure, {captions.get(label, label): colors[label] for label in classes})
    return finish(figure, title, facts)


def _labels_of(name: str, batch: Any) -> Any:
    if hasattr(batch, "keys"):
        batch = batch.get("labels", batch.get("label"))
    elif isinstance(batch, tuple | list) and len(batch) == 2 and np.ndim(batch[1]):
        batch = batch[1]
    elif isinstance(batch, tuple | list) and len(batch) > 2 and not _is_one_value(batch[0]):
        batch = _labels_among(name, batch[1:])
    if np.ndim(batch) != 1:
        raise ValueError(
            say(
                "{name!r} must yield batches with one label for each row: (inputs, labels), "
                "a dict with the key 'labels', or the labels alone. Is a batch step missing?",
                name=name,
            )
        )
    return batch


def _is_one_value(value: Any) -> bool:
    return np.isscalar(value) or (hasattr(value, "shape") and len(value.shape) == 0)


def _labels_among(name: str, fields: Sequence[Any]) -> Any:
    """Tell the labels from a mask, which has more axes, and from weights, which are floats."""
    lists = [plain(field) for field in fields if len(getattr(field, "shape", [0])) == 1]
    flat = [x for x in lists if isinstance(x, list) and x and isinstance(x[0], int | float)]
    integers = [x for x in flat if isinstance(x[0], int)]
    if len(integers) > 1:
        raise ValueError(
            say(
                "Several fields of {name!r} hold a whole number for each row. "
                "Pass the labels alone, as in (batch[-1] for batch in pipeline).",
                name=name,
            )
        )
    # Among floats, Keras puts the labels before the weights.
    return next(iter(integers or flat), None)
