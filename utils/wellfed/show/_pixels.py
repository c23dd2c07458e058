"""Bring images into the layout and the range that matplotlib draws."""

import numpy as np

from wellfed._language import say

_CHANNELS = (1, 3, 4)


def channels_last(name: str, image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return image
    if image.ndim == 3 and image.shape[-1] in _CHANNELS:
        # No picture is 3 pixels high, so (3, 4, 4) is taken for PyTorch's layout.
        is_first = image.shape[0] in (1, 3) and image.shape[-1] == 4
        return np.moveaxis(image, 0, -1) if is_first else image
    if image.ndim == 3 and image.shape[0] in _CHANNELS:
        return np.moveaxis(image, 0, -1)
    raise ValueError(
        say(
            "{name!r} holds an item of shape {shape}. Pass several images, without their "
            "labels. Each is (height, width), or has 1, 3 or 4 channels on its first or last axis.",
            name=name,
            shape=image.shape,
        )
    )


def displayable(images: list[np.ndarray]) -> tuple[list[np.ndarray], str]:
    """Stretch colour images that would be clipped, as normalised ones are, and say so."""
    coloured = [image for image in images if _is_coloured(image)]
    if not coloured:
        return images, ""
    low, high = min(map(np.nanmin, coloured)), max(map(np.nanmax, coloured))
    brightest = 255 if all(image.dtype.kind in "iu" for image in coloured) else 1
    if low >= 0 and high <= brightest:
        return [x.astype(float) if x.dtype == bool else x for x in images], ""
    spread = (high - low) or 1
    stretched = [(x - low) / spread if _is_coloured(x) else x for x in images]
    note = say(
        "values from {low:.3g} to {high:.3g} are stretched from black to white", low=low, high=high
    )
    return stretched, note


def _is_coloured(image: np.ndarray) -> bool:
    return image.ndim == 3 and image.shape[-1] > 1
