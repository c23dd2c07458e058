"""Is a row's output in the batch what it is alone?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from wellfed._language import later, say

from ...report import Finding
from .._batch import Inputs
from . import _faults as faults
from ._passes import gaps, output_for, rounding


def real_tokens(inputs: Inputs) -> np.ndarray | None:
    """Where the rows hold no padding, for a batch of rows of tokens."""
    if not inputs.has_text or len(inputs.shape) != 2:
        return None
    real = np.ones(inputs.shape, bool) if inputs.attended is None else inputs.attended.copy()
    mask = inputs.values.get("attention_mask")
    if mask is not None and mask.ndim == 4 and mask.shape[2] == mask.shape[3]:
        reads_itself = mask.diagonal(axis1=2, axis2=3)
        real &= (reads_itself if mask.dtype == bool else reads_itself > -100).any(1)
    pads = inputs.special("pad")
    if "input_ids" not in inputs.values:
        return real
    is_pad = np.isin(inputs.values["input_ids"], pads)
    left = np.logical_and.accumulate(is_pad, -1)
    right = np.flip(np.logical_and.accumulate(np.flip(is_pad, -1), -1), -1)
    if set(pads) & {*inputs.special("bos"), *inputs.special("eos"), *inputs.special("sep")}:
        if inputs.attended is not None:  # Only the mask can tell which of them are real.
            return real
        left &= left.sum(-1, keepdims=True) > 1
        right &= right.cumsum(-1) > 1
    return real & ~left & ~right


def compare(inputs: Inputs, batch: dict[str, Any], output: torch.Tensor) -> Iterator[Finding]:
    real, rows = real_tokens(inputs), inputs.rows
    if rows is None or len(output) != rows:
        raise ValueError("The output has no axis of rows.")  # not a message
    is_padded = real is not None and not real.all()
    if rows == 1 and not is_padded:
        return
    measured = {row: _gap(inputs, batch, output, row, real) for row in _chosen(rows, real)}
    row = max(measured, key=lambda row: measured[row])
    tolerance, gap = rounding(inputs), f"{measured[row]:.1%}"
    if measured[row] <= tolerance and tolerance > 0.1:
        message = later(
            "Alone, the rows differ by up to {gap}, which rounding can explain or hide."
        )
        inputs.skipped.append(say(message, gap=gap))
    elif measured[row] <= tolerance:
        message = later("Each row that was run alone gave the same output ({count} tried).")
        inputs.checked.append(say(message, count=len(measured)))
    elif why := _why(inputs, batch, output, row, real, measured[row]):
        yield faults.ROW_DIFFERS.found(why=why, row=row, gap=gap)
    else:
        message = later(
            "Alone, row {row} differs by {gap}, and no better mask or padding changes that."
        )
        inputs.skipped.append(say(message, row=row, gap=gap))


def _chosen(rows: int, real: np.ndarray | None) -> set[int]:
    """The last row, the shortest, and the one that starts latest."""
    if real is None:
        return {0, rows - 1}
    filled = np.flatnonzero(real.any(-1))
    shortest, latest = real[filled].sum(-1).argmin(), real[filled].argmax(-1).argmax()
    return {int(filled[place]) for place in (-1, shortest, latest)}


def _gap(
    inputs: Inputs, batch: dict[str, Any], output: torch.Tensor, row: int, real: np.ndarray | None
) -> float:
    columns = None if real is None else np.flatnonzero(real[row]).tolist()
    alone = output_for(inputs, _one_row(inputs, batch, row, columns))
    together = output[row : row + 1]
    if together.shape != alone.shape and columns:
        together = together[:, columns]
    if together.shape != alone.shape:
        raise ValueError("The output depends on the number of rows.")  # not a message
    # In half precision, a few logits near 0 differ by a large share of themselves.
    is_rough = rounding(inputs) > 0.1 and alone.numel() < 32
    return gaps(together, alone, least_size=1 if is_rough else 1e-3).median().item()


def _one_row(
    inputs: Inputs, batch: dict[str, Any], row: int, columns: list[int] | None
) -> dict[str, Any]:
    alone = {}
    for name, value in batch.items():
        is_tensor = isinstance(value, torch.Tensor) and value.ndim > 0
        if (is_tensor or isinstance(value, list)) and len(value) == inputs.rows:
            value = value[row : row + 1]
        if is_tensor and columns and _is_per_token(inputs, name, value):
            is_pairs = name == "attention_mask" and value.ndim == 4
            value = value[:, :, columns][..., columns] if is_pairs else value[:, columns]
        alone[name] = value
    return alone


def _is_per_token(inputs: Inputs, name: str, value: torch.Tensor) -> bool:
    if name.startswith("decoder_") or name in inputs.media:
        return False
    if name == "labels" and inputs.head in ("rows", "targets"):
        return False
    return name == "attention_mask" or value.shape[1:2] == inputs.shape[1:]


def _why(
    inputs: Inputs,
    batch: dict[str, Any],
    output: torch.Tensor,
    row: int,
    real: np.ndarray | None,
    gap: float,
) -> str | None:
    """Find the cause by taking it away. None if the library's model differs without any."""
    if real is None or real[row].all():
        return "own rows" if inputs.own_forward else None
    mended = dict(batch)
    if "attention_mask" in inputs.parameters or "attention_mask" in batch:
        mended["attention_mask"] = torch.as_tensor(real, device=output.device).long()
        if _is_mended(inputs, mended, row, real, gap):
            return "unmasked"
    if not real[row, 0] and _is_mended(inputs, *_padded_right(inputs, mended, row, real), gap):
        return "left"
    if not inputs.own_forward:
        return None
    padded_alone = _gap(inputs, batch, output, row, None)
    return "own rows" if padded_alone > rounding(inputs) else "own padding"


def _is_mended(
    inputs: Inputs, batch: dict[str, Any], row: int, real: np.ndarray, gap: float
) -> bool:
    return _gap(inputs, batch, output_for(inputs, batch), row, real) < gap / 4


def _padded_right(
    inputs: Inputs, batch: dict[str, Any], row: int, real: np.ndarray
) -> tuple[dict[str, Any], int, np.ndarray]:
    """Turn every row until the first token of this one is at the start."""
    steps = -int(real[row].argmax())
    turned = dict(batch)
    for name, value in batch.items():
        if isinstance(value, torch.Tensor) and _is_per_token(inputs, name, value):
            turned[name] = value.roll(steps, 1)
    return turned, row, np.roll(real, steps, 1)
