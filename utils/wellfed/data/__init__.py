"""The course's samples: real data, the same on every machine, with no download."""

from wellfed.data._samples import (
    FASHION_CLASSES,
    dialogues,
    fashion,
    nuclei,
    reviews_en,
    reviews_zh,
)

__all__ = ["FASHION_CLASSES", "dialogues", "fashion", "nuclei", "reviews_en", "reviews_zh"]
