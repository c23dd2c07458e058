"""Reading a student's tf.data pipeline, which may be of the wrong type, empty or endless."""

from typing import Any

import tensorflow as tf

from wellfed._language import say, say_count
from wellfed.exercises._judging import NotYet


def read_epoch(dataset: Any, what: str = "", most: int = 1000) -> list[Any]:
    """Return one pass over the dataset, as NumPy values. `what` names it, already translated."""
    what = what or say("Your pipeline")
    require_dataset(dataset, what)
    elements = list(dataset.take(most + 1).as_numpy_iterator())
    require_an_end(elements, what, most)
    return elements


def require_dataset(dataset: Any, what: str) -> None:
    if not isinstance(dataset, tf.data.Dataset):
        raise NotYet(
            "{what} should be a tf.data.Dataset, and is a {type}.",
            what=what,
            type=type(dataset).__name__,
        )


def require_an_end(elements: list[Any], what: str, most: int) -> None:
    if len(elements) > most:
        raise NotYet(
            "{what} was still going after {most:,} elements, so its epoch never ends. "
            "Which step starts the data again?",
            what=what,
            most=most,
        )


def require_batch_size(batches: list[Any], batch_size: int) -> None:
    if (largest := max(map(len, batches))) != batch_size:
        evidence = say_count(
            "With batch_size={batch_size}, your batches hold {count} row.",
            "With batch_size={batch_size}, your batches hold {count} rows.",
            largest,
            batch_size=batch_size,
        )
        raise NotYet("{evidence}", evidence=evidence)
