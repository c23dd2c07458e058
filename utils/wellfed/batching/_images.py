"""Tell a grey image among colour ones from a field whose size merely varies."""

import torch

from wellfed._language import later
from wellfed.batching._nested import Field

_CHANNELS = {1, 3, 4}  # Grey, RGB and RGBA.


def mixed_channels(field: Field, tensors: list[torch.Tensor]) -> ValueError | None:
    """The error for images that differ in their channels. Padding would make a grey one red."""
    shapes = [tuple(tensor.shape) for tensor in tensors]
    channels = _channels(shapes)
    if len(set(channels)) < 2 or _are_masks(field, tensors):
        return None
    usual = 3 if 3 in channels else max(channels)
    odd = next(index for index, count in enumerate(channels) if count != usual)
    other = channels.index(usual)
    problem = later(
        "{item} has shape {shape}, but {other} has {usual}. These look like images with different "
        'channels, such as a grey one among RGB. Call image.convert("RGB") on each as you load '
        "it. Padding a channel would change the image's colours."
    )
    return field.error(
        odd, problem, shape=shapes[odd], other=field.item(other), usual=shapes[other]
    )


def _channels(shapes: list[tuple[int, ...]]) -> list[int]:
    """Each image's number of channels, or nothing if these are not colour images."""
    if any(len(shape) not in (2, 3) or 0 in shape for shape in shapes):
        return []
    for axis in (-1, 0):
        counts = [shape[axis] if len(shape) == 3 else 1 for shape in shapes]
        is_mixed = len(set(counts)) > 1 and set(counts) <= _CHANNELS
        if is_mixed or set(counts) == {3}:
            return counts
    return []


def _are_masks(field: Field, tensors: list[torch.Tensor]) -> bool:
    """One mask for each object has the same shapes, and may well be padded."""
    if "mask" in str(field.path).lower() or tensors[0].dtype == torch.bool:
        return True
    values = {value for tensor in tensors for value in tensor.double().unique()[:3].tolist()}
    return values == {0, 1}
