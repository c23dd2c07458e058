"""Which tokens can read which: the documents of a packed row, and a causal model's future."""

from collections.abc import Iterator

import numpy as np

from wellfed._language import later, say

from ...report import Finding
from .._batch import Inputs
from . import _faults as faults
from ._text import Text

_HIDDEN = -100.0  # A score that is lowered by this much has no weight left.


def packing(inputs: Inputs) -> Iterator[Finding]:
    text = Text(inputs)
    if not text.documents or inputs.past or inputs.generate:
        return
    mask = inputs.values.get("attention_mask")
    stays_causal = inputs.given.get("is_causal", getattr(inputs.text_config, "is_causal", None))
    is_causal = (inputs.causal or text.is_decoder) and stays_causal is not False
    if mask is not None and mask.ndim == 4:
        if (allowed := _allowed(text, mask)) is None:
            return
        if is_causal:
            yield from _later_tokens(text, allowed)
        yield from _across_documents(text, allowed)
        if text.is_packed:
            message = later("The mask keeps {count} packed documents apart.")
            inputs.checked.append(say(message, count=len(text.documents)))
    elif text.is_packed:
        yield from _by_positions(text, is_causal, has_mask=mask is not None)


def _allowed(text: Text, mask: np.ndarray) -> np.ndarray | None:
    """Whether each real token reads each other one. None if `mask-values` is the finding."""
    rows, tokens = text.ids.shape
    is_added = mask.dtype != bool or text.inputs.text_config._attn_implementation == "eager"
    if mask.shape[-1] != tokens or (is_added and set(np.unique(mask).tolist()) == {0, 1}):
        return None
    allowed = mask if mask.dtype == bool else mask > _HIDDEN
    allowed = np.broadcast_to(allowed.any(1), (rows, tokens, tokens))
    return allowed & text.real[:, :, None] & text.real[:, None, :]


def _later_tokens(text: Text, allowed: np.ndarray) -> Iterator[Finding]:
    later = np.triu(allowed, 1)
    if text.labels is not None:  # A prompt that is not predicted may be read both ways.
        later &= text.counted[:, None, :]
    if later.any():
        row, reader, read = np.unravel_index(later.argmax(), later.shape)
        yield faults.SEES_LATER_TOKENS.found(row=row, reader=reader, read=read)


def _across_documents(text: Text, allowed: np.ndarray) -> Iterator[Finding]:
    for document in text.documents:
        read = allowed[document.row, document.columns].any(0)
        read[document.columns[0] :] = False
        if read.any():
            yield _mix(text, "4D mask", document.row)


def _by_positions(text: Text, is_causal: bool, has_mask: bool) -> Iterator[Finding]:
    """transformers makes a block mask from `position_ids`, but only with no mask and no cache."""
    inputs = text.inputs
    row = int(np.bincount([document.row for document in text.documents]).argmax())
    is_known = inputs.text_config._attn_implementation in ("eager", "sdpa", "flex_attention")
    takes_positions = "position_ids" in inputs.takes
    if not is_known or ("seq_idx" in inputs.given and not takes_positions):
        inputs.skipped.append(say("Whether the packed documents stay apart was not judged."))
        return
    if not is_causal:
        yield _mix(text, "encoder", row)
    elif not takes_positions:
        yield _mix(text, "no positions taken", row)
    elif text.positions is None:
        yield _mix(text, "no positions", row)
    elif has_mask:
        yield _mix(text, "mask and cache" if _uses_cache(inputs) else "mask", row)
    elif _uses_cache(inputs):
        yield _mix(text, "cache", row)
    message = later("No mask or cache joins the {count} packed documents.")
    inputs.checked.append(say(message, count=len(text.documents)))
    if not inputs.run:
        inputs.skipped.append(say("Only run=True shows whether this model keeps them apart."))


def _uses_cache(inputs: Inputs) -> bool:
    checkpoints = (getattr(part, "gradient_checkpointing", False) for part in inputs.core.modules())
    if inputs.core.training and any(checkpoints):
        return False
    if inputs.given.get("use_cache") is not None:
        return bool(inputs.given["use_cache"])
    return bool(getattr(inputs.text_config, "use_cache", False))


def _mix(text: Text, why: str, row: int) -> Finding:
    count = sum(document.row == row for document in text.documents)
    return faults.DOCUMENTS_MIX.found(why=why, row=row, count=count)
