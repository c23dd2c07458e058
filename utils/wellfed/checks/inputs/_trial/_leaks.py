"""Does an output depend on tokens that it must not read? Change those tokens, and see.

The batch keeps its shape, so both passes round alike, and even bfloat16 hides no leak.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from wellfed._language import say

from ...report import Finding
from .._batch import Inputs
from . import _faults as faults
from ._passes import gaps, noise, output_for
from ._rows import real_tokens


def _documents(inputs: Inputs) -> np.ndarray | None:
    """Number the documents of each row from 1, and give padding 0."""
    real = real_tokens(inputs)
    if real is None:
        return None
    starts = np.zeros_like(real)
    positions: Any = inputs.given.get("position_ids")  # Also where the model ignores them.
    bounds = inputs.given.get("cu_seq_lens_q")
    if getattr(positions, "ndim", None) == 2:
        positions = np.broadcast_to(positions.cpu().numpy(), real.shape)
        starts = positions == np.where(real, positions, positions.max()).min(-1, keepdims=True)
    elif isinstance(bounds, torch.Tensor):
        starts.flat[bounds[:-1].tolist()] = True
    starts = real & (starts | (real.cumsum(-1) == 1))
    return starts.cumsum(-1) * real


def between_documents(
    inputs: Inputs, batch: dict[str, Any], output: torch.Tensor
) -> Iterator[Finding]:
    documents = _documents(inputs)
    if documents is None:
        return
    for row in documents:  # A lone token is padding that was given position 0.
        row[np.bincount(row)[row] < 2] = 0
    if all(len(np.unique(row[row > 0])) < 2 for row in documents):
        return
    is_odd = documents % 2 == 1
    is_even = (documents > 0) & ~is_odd
    for changed, watched in ((is_odd, is_even), (is_even, is_odd)):
        if place := _moved(inputs, batch, output, changed, watched):
            row, column = place
            start = int(np.argmax(documents[row] == documents[row, column]))
            yield faults.DOCUMENTS_MIX.found(row=row, start=start)
            return
    _vouch(inputs, say("No packed document's output changed when its neighbours did."))


def _vouch(inputs: Inputs, sentence: str) -> None:
    if noise(inputs) < 0.1:
        inputs.checked.append(sentence)
        return
    doubt = say("This model's rounding could hide a leak between tokens.")
    if doubt not in inputs.skipped:
        inputs.skipped.append(doubt)


def from_later_tokens(
    inputs: Inputs, batch: dict[str, Any], output: torch.Tensor
) -> Iterator[Finding]:
    documents = _documents(inputs)
    if documents is None or not _should_be_causal(inputs) or output.ndim < 3:
        return
    changed, watched = np.zeros((2, *documents.shape), bool)
    predicts = _predicts(inputs, documents)
    for row in np.flatnonzero(predicts.any(-1)).tolist():
        # Stay within one document, so that a leak between documents is not taken for this one.
        document = documents[row] == np.bincount(documents[row][predicts[row]]).argmax()
        places = np.flatnonzero(predicts[row] & document)
        cut = int(places[(len(places) - 1) // 2]) + 1
        watched[row, :cut] = (predicts[row] & document)[:cut]
        changed[row, cut:] = document[cut:]
    if not watched.any():
        return
    if place := _moved(inputs, batch, output, changed, watched):
        row = place[0]
        cut = int(changed[row].argmax())
        yield faults.SEES_LATER_TOKENS.found(why=_why_seen(inputs), row=row, cut=cut)
    else:
        _vouch(inputs, say("No output changed when later tokens did."))


def _should_be_causal(inputs: Inputs) -> bool:
    if inputs.given.get("is_causal", getattr(inputs.text_config, "is_causal", True)) is False:
        return False
    return inputs.head == "next words" or inputs.causal


def _predicts(inputs: Inputs, documents: np.ndarray) -> np.ndarray:
    """Where a token has to predict the next. A prompt or an image may be read both ways."""
    predicts = np.zeros(documents.shape, bool)
    predicts[:, :-1] = (documents[:, :-1] == documents[:, 1:]) & (documents[:, 1:] > 0)
    labels = inputs.values.get("labels")
    if labels is not None and labels.shape == documents.shape:
        predicts[:, :-1] &= labels[:, 1:] != -100
    elif inputs.media or inputs.text is not inputs.core:
        predicts[:] = False
    if inputs.media and "input_ids" in inputs.values:
        predicts &= inputs.values["input_ids"] != getattr(inputs.config, "image_token_id", None)
    return predicts


def _why_seen(inputs: Inputs) -> str:
    is_encoder = getattr(inputs.text_config, "is_decoder", None) is False and not inputs.causal
    return "encoder" if is_encoder else "usual"


def _moved(
    inputs: Inputs,
    batch: dict[str, Any],
    output: torch.Tensor,
    changed: np.ndarray,
    watched: np.ndarray,
) -> tuple[int, int] | None:
    """Return the row and column of a watched token whose output moves with the changed ones."""
    if output.ndim < 3 or output.shape[:2] != watched.shape:
        raise ValueError("The output has no axis of tokens.")  # not a message
    other = output_for(inputs, batch | {inputs.main: _replaced(inputs, changed)})
    for row in np.flatnonzero(watched.any(-1)).tolist():
        columns = np.flatnonzero(watched[row]).tolist()
        moves = gaps(other[row, columns].flatten(1), output[row, columns].flatten(1))
        # Where passes round differently, one token may go to another expert by chance.
        typical = moves.max() if noise(inputs) < 0.1 else moves.median()
        if typical > noise(inputs):
            return row, columns[int(moves.argmax())]
    return None


def _replaced(inputs: Inputs, changed: np.ndarray) -> torch.Tensor:
    """The tokens, with others at these places. Special tokens steer the model, so they stay."""
    tokens = inputs.fields[inputs.main]
    if inputs.main == "inputs_embeds":
        where = torch.as_tensor(changed, device=tokens.device)
        return torch.where(where[..., None], tokens.roll(1, -1), tokens)
    ids = inputs.values["input_ids"]
    special = _special_ids(inputs)
    size = ids.max() + 1 if inputs.words is None else len(inputs.words.weight)
    first, second = np.setdiff1d(np.arange(size), special)[:2]
    others = np.where(ids == first, second, first)
    replaced = np.where(changed & ~np.isin(ids, special), others, ids)
    return torch.as_tensor(replaced).to(tokens)


def _special_ids(inputs: Inputs) -> list[int]:
    """The pad token, by which some models count positions, and the marks of images and sounds."""
    settings = vars(inputs.config).items()
    marks = [value for name, value in settings if name.endswith(("_token_id", "_token_index"))]
    ends = {*inputs.special("bos"), *inputs.special("eos")}
    return [*inputs.special("pad"), *(m for m in marks if isinstance(m, int) and m not in ends)]
