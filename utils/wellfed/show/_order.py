"""Where each element of a pipeline lands."""

from typing import Any

import numpy as np

from wellfed.show._picture import BLUE, Picture, finish, named, new_figure, read, styled


@styled
def order(pipelines: Any, *, title: str = "Where each element comes out") -> Picture:
    """Plot stored position against output position, in one panel for each pipeline.

    `pipelines` is an iterable of row numbers, single or in batches, or a dict of them by caption.

    >>> order({"reversed": [3, 2, 1, 0]}, title="Back to front")
    Back to front
    reversed: 4 elements; the furthest moves are 3 places earlier and 3 later
    """
    pipelines = named(pipelines, "pipeline")
    figure = new_figure(3.9)
    panels = figure.subplots(1, len(pipelines), sharey=True, squeeze=False)[0]
    facts = []
    for axes, (name, pipeline) in zip(panels, pipelines.items(), strict=True):
        stored = _row_numbers(name, read(name, pipeline, 1_000_000))
        moves = np.arange(len(stored)) - stored
        axes.scatter(np.arange(len(stored)), stored, s=np.clip(6000 / len(stored), 2, 60), c=BLUE)
        axes.set(title=name, xlabel="position in the output")
        facts.append(
            f"{name}: {len(stored):,} elements; the furthest moves are "
            f"{max(0, -moves.min()):,} places earlier and {max(0, moves.max()):,} later"
        )
    panels[0].set_ylabel("position in storage")
    return finish(figure, title, facts)


def _row_numbers(name: str, elements: list[Any]) -> np.ndarray:
    numbers = [n for item in elements for n in (item if isinstance(item, list) else [item])]
    if not numbers or not all(isinstance(number, int) for number in numbers):
        raise ValueError(
            f"{name!r} must yield row numbers. Run the same steps on the numbers 0 to n - 1, "
            "for example on tf.data.Dataset.range(n)."
        )
    return np.array(numbers)
