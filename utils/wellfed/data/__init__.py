"""The course's samples: real data, the same on every machine, with no download."""

from wellfed.data._samples import FASHION_CLASSES, fashion

__all__ = ["FASHION_CLASSES", "fashion"]
