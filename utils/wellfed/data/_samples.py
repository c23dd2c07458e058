"""Loaders of the course's samples. `data/README.md` gives each one's origin and licence."""

import numpy as np

from wellfed._paths import COURSE

_DATA = COURSE / "data"

FASHION_CLASSES = (
    "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
    "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
)  # fmt: skip


def fashion(split: str = "train") -> tuple[np.ndarray, np.ndarray]:
    """Return Fashion-MNIST images (uint8, N x 28 x 28) and labels (int64), sorted by label.

    "train" has 250 images a class and "test" has 50. `FASHION_CLASSES` names the labels.

    >>> images, labels = fashion("test")
    >>> images.shape, FASHION_CLASSES[labels[-1]]
    ((500, 28, 28), 'Ankle boot')
    """
    if split not in ("train", "test"):
        raise ValueError(f"fashion() has no split {split!r}. Pass 'train' or 'test'.")
    with np.load(_DATA / f"fashion_{split}.npz") as arrays:
        return arrays["images"], arrays["labels"].astype(np.int64)
