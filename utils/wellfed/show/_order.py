"""Where each element of a pipeline lands."""

from typing import Any

import numpy as np

from wellfed._language import later, say
from wellfed.show._fitting import fitted, make_room
from wellfed.show._picture import BLUE, FULL_LINE, Picture, finish, named, new_figure, read, styled
from wellfed.show._words import Default, stated


@styled
def order(
    pipelines: Any, *, title: str = Default(later("Where each element comes out"))
) -> Picture:
    """Plot stored position against output position, in one panel for each pipeline.

    `pipelines` is an iterable of row numbers, single or in batches, or a dict of them by caption.

    >>> order({"reversed": [3, 2, 1, 0]}, title="Back to front")
    Back to front
    reversed: 4 elements; the furthest moves are 3 places earlier and 3 later
    """
    pipelines = named(pipelines, say("pipeline"))
    figure = new_figure(3.9)
    panels = figure.subplots(1, len(pipelines), sharey=True, squeeze=False)[0]
    facts = []
    for axes, (name, pipeline) in zip(panels, pipelines.items(), strict=True):
        stored = _row_numbers(name, read(name, pipeline, 1_000_000))
        moves = np.arange(len(stored)) - stored
        axes.scatter(np.arange(len(stored)), stored, s=np.clip(6000 / len(stored), 2, 60), c=BLUE)
        axes.set_title(fitted(name, FULL_LINE / len(panels)))
        axes.set_xlabel(say("position in the output"))
        furthest = say(
            "{count:,} elements; the furthest moves are "
            "{earlier:,} places earlier and {later:,} later",
            count=len(stored),
            earlier=max(0, -moves.min()),
            later=max(0, moves.max()),
        )
        facts.append(stated(name, furthest))
    make_room(figure, [axes.get_title() for axes in panels])
    panels[0].set_ylabel(say("position in storage"))
    return finish(figure, title, facts)


def _row_numbers(name: str, elements: list[Any]) -> np.ndarray:
    numbers = [n for item in elements for n in (item if isinstance(item, list) else [item])]
    if not numbers or not all(isinstance(number, int) for number in numbers):
        raise ValueError(
            say(
                "{name!r} must yield row numbers. Run the same steps on the numbers 0 to n - 1, "
                "for example on tf.data.Dataset.range(n).",
                name=name,
            )
        )
    return np.array(numbers)
