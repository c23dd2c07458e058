"""The images and sounds of a batch, and the tokens that stand for images."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wellfed._language import say

from .._evidence import HOLDS, cite, number
from ..report import Finding
from . import _faults as faults
from ._batch import Inputs

# The usual normalisations divide by 0.22 to 1. So a sound pixel stays under 3, one of 255 gives
# 255 or more, and an image that was divided by 255 twice spans less than 1 / 255 / 0.22.
_LARGEST_PIXEL = 30
_LEAST_SPAN = 0.02
_FLAT = 1e-4


def finite(inputs: Inputs) -> Iterator[Finding]:
    for name, tensor in inputs.media.items():
        if tensor.is_floating_point() and not tensor.isfinite().all():
            largest = tensor.detach().reshape(len(tensor), -1).abs().amax(-1).float().cpu().numpy()
            yield faults.FEATURES_NOT_FINITE.found(
                **cite(name, largest, ~np.isfinite(largest), HOLDS)
            )


def pixel_scale(inputs: Inputs) -> Iterator[Finding]:
    for name, tensor in inputs.media.items():
        if not name.startswith("pixel_values"):
            continue
        pixels = tensor.detach().float()
        low, high = pixels.min().item(), pixels.max().item()
        if not np.isfinite([low, high]).all():
            continue
        facts = {"name": name, "low": number(low), "high": number(high)}
        if max(high, -low) > _LARGEST_PIXEL:
            yield faults.PIXEL_SCALE.found(why="unscaled", **facts)
        if pixels.ndim < 4:  # Flattened patches mix the channels.
            continue
        span = _widest_span(pixels, inputs.given.get("pixel_mask"))
        if _FLAT < span < _LEAST_SPAN:
            yield faults.PIXEL_SCALE.found(evidence="narrow", why="twice", name=name, span=span)


def _widest_span(pixels: Any, mask: Any) -> float:
    """The largest difference within one channel of one image, without the image's padding."""
    highs = lows = pixels
    if getattr(mask, "shape", None) == pixels[:, 0].shape:
        padding = (mask == 0)[:, None].to(pixels.device)
        highs, lows = pixels.masked_fill(padding, -np.inf), pixels.masked_fill(padding, np.inf)
    return (highs.amax((-2, -1)) - lows.amin((-2, -1))).max().item()


def placeholders(inputs: Inputs) -> Iterator[Finding]:
    """An image-text model puts each of an image's vectors in the place of one token."""
    token = getattr(inputs.config, "image_token_id", None)
    ids = inputs.values.get("input_ids")
    if token is None or ids is None or "pixel_values" not in inputs.media or inputs.past:
        return
    is_place = ids == token
    found, needed = int(is_place.sum()), _placeholders_needed(inputs)
    if needed is None:
        inputs.skipped.append(say("The rules cannot tell how many image tokens this model needs."))
    elif found != needed:
        why = _why_miscounted(is_place, needed)
        yield faults.PLACEHOLDER_COUNT.found(why=why, found=found, needed=needed, token=token)


def _placeholders_needed(inputs: Inputs) -> int | None:
    config, pixels = inputs.config, inputs.media["pixel_values"]
    vision: Any = getattr(config, "vision_config", None)
    if hasattr(vision, "spatial_merge_size") and pixels.ndim == 2:
        return len(pixels) // vision.spatial_merge_size**2
    if pixels.ndim != 4:
        return None
    if config.model_type == "gemma3":
        return len(pixels) * config.mm_tokens_per_image
    class_tokens = {"clip_vision_model": 1, "siglip_vision_model": 0}
    if config.model_type not in ("llava", "paligemma") or vision.model_type not in class_tokens:
        return None
    patches = (pixels.shape[2] // vision.patch_size) * (pixels.shape[3] // vision.patch_size)
    option = "vision_feature_select_strategy"
    drops_first = (inputs.given.get(option) or getattr(config, option, None)) == "default"
    return len(pixels) * (patches + class_tokens[vision.model_type] - drops_first)


def _why_miscounted(is_place: np.ndarray, needed: int) -> str:
    found = is_place.sum()
    if not found:
        return "absent"
    if found < needed and not (is_place[..., 1:] & is_place[..., :-1]).any():
        return "not expanded"
    at_an_end = is_place[..., 0].any() or is_place[..., -1].any()
    return "cut" if found < needed and at_an_end else "usual"


GROUPS = (finite, pixel_scale, placeholders)
