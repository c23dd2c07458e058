"""Reading a student's tf.data pipeline, which may be of the wrong type, empty or endless."""

from typing import Any

import tensorflow as tf

from wellfed.exercises._judging import NotYet


def read_epoch(dataset: Any, what: str = "Your pipeline", most: int = 1000) -> list[Any]:
    """Return one pass over the dataset, as NumPy values."""
    if not isinstance(dataset, tf.data.Dataset):
        raise NotYet(f"{what} should be a tf.data.Dataset, and is a {type(dataset).__name__}.")
    elements = list(dataset.take(most + 1).as_numpy_iterator())
    if len(elements) > most:
        raise NotYet(
            f"{what} was still going after {most:,} elements, so its epoch never ends. "
            "Which step starts the data again?"
        )
    return elements
