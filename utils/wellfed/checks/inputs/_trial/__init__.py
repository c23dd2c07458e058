"""`run=True`: a few forward passes, in which the model itself judges the batch."""

import traceback
from typing import Any

import torch

from wellfed._language import later, say
from wellfed._wrapping import wrap_by_columns

from ..._evidence import number
from ...report import Finding, Report
from .._batch import Inputs
from .._faults import BATCH_NORM_ONE_ROW
from .._training_rules import is_batch_norm
from . import _faults as faults
from . import _leaks, _rows
from ._passes import as_called, call, floats_in, gaps, noise, output_for, widened, without_autocast
from ._state import untouched

# What a comparison says if this model or batch does not lend itself to it.
_COMPARISONS = {
    _rows.compare: later("The rows could not be compared with their outputs alone."),
    _leaks.between_documents: later(
        "The outputs do not show whether packed documents read each other."
    ),
    _leaks.from_later_tokens: later(
        "The outputs do not show whether the model reads later tokens."
    ),
}
# The findings of the rules that already explain what a comparison would show.
_EXPLAINED_BY = {
    _rows.compare: {"padding-attended", "tokens-hidden", "mask-values", "pad-id"},
    _leaks.between_documents: {"documents-mix", "mask-values"},
    _leaks.from_later_tokens: {"sees-later-tokens", "mask-values"},
}


def obstacle(inputs: Inputs, findings: list[Finding]) -> str | None:
    """Say why the model must not be run, if so."""
    if not Report(findings).ok:
        return say("The model was not run: mend the errors first.")
    if any(map(torch.nn.parameter.is_lazy, inputs.model.parameters())):
        return say("The model was not run, since that would initialise its lazy layers.")
    return None


def judge(inputs: Inputs, findings: list[Finding]) -> list[Finding]:
    """Return the rules' findings, with what the model shows."""
    # The model settles whether one row is too few.
    findings = [finding for finding in findings if finding.code != "batch-norm-one-row"]
    batch = as_called(inputs)
    with untouched(inputs.model):
        if inputs.generate:
            _to_eval_mode(inputs)
        if failure := _first_pass(inputs, batch):
            return [*findings, failure]
        inputs.checked.append(say("The model ran, and its output is finite."))
        _to_eval_mode(inputs)
        found = {finding.code for finding in findings}
        with untouched(inputs.model):
            wide_batch = widened(inputs, batch)
            with without_autocast(inputs):
                shown = _compare(inputs, wide_batch, found)
        if shown is None:  # A forward of the user's own may insist on half precision.
            shown = _compare(inputs, batch, found)
    if shown is None:
        inputs.skipped.append(say("The model gives no output that could be compared."))
    return findings + (shown or [])


def _to_eval_mode(inputs: Inputs) -> None:
    for module in inputs.model.modules():
        module.training = False  # A layer's own `train` may change weights, as LoRA's can.


def _first_pass(inputs: Inputs, batch: dict[str, Any]) -> Finding | None:
    """Run the batch in the model's own mode, as the user is about to."""
    try:
        result = call(inputs, batch)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        return _raised(inputs, error)
    first = next(floats_in(result), None)
    if first is not None and first.ndim == 0 and not first.isfinite():
        return _not_finite(inputs, evidence="loss", value=number(first.item()))
    if first is not None and first.isnan().any():
        return _not_finite(inputs, evidence="output")
    return None


def _raised(inputs: Inputs, error: Exception) -> Finding:
    paths = {id(module): path for path, module in inputs.model.named_modules()}
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    layer = [inputs.model, *(owner for owner in owners if id(owner) in paths)][-1]
    path = paths[id(layer)] or type(layer).__name__
    if is_batch_norm(layer) and "more than 1 value" in str(error) and inputs.rows == 1:
        return BATCH_NORM_ONE_ROW.found(is_error=True, layer=path)
    text, *rest = wrap_by_columns(" ".join(str(error).split()), 300, break_long_words=True) or [""]
    text = f"{text} [...]" if rest else text.removesuffix(".").removesuffix("。")
    return faults.MODEL_RAISES.found(layer=path, type=type(error).__name__, error=text)


def _not_finite(inputs: Inputs, **facts: Any) -> Finding:
    for name, weight in inputs.model.named_parameters():
        if not weight.is_meta and not weight.isfinite().all():
            return faults.MODEL_NOT_FINITE.found(why="weights", weight=name, **facts)
    if inputs.head == "transcripts" and facts.get("value") == "inf":
        why = "transcripts"
    else:
        why = "float16" if inputs.weight.dtype == torch.float16 else "usual"
    return faults.MODEL_NOT_FINITE.found(why=why, **facts)


def _compare(inputs: Inputs, batch: dict[str, Any], found: set[str]) -> list[Finding] | None:
    """Return what the comparisons show, or None if the model gives no output for them."""
    if inputs.past:
        inputs.skipped.append(say("The outputs were not compared, since the batch has a cache."))
        return []
    try:
        output, again = output_for(inputs, batch), output_for(inputs, batch)
        pairs = zip(output.split(1), again.split(1), strict=True)
        is_random = any(gaps(*pair).max() > noise(inputs) for pair in pairs)
    except Exception:
        return None
    if is_random:
        inputs.skipped.append(say("The outputs were not compared, since they are random."))
        return []
    findings: list[Finding] = []
    for comparison, excuse in _COMPARISONS.items():
        if found & _EXPLAINED_BY[comparison]:
            continue
        try:
            findings += comparison(inputs, batch, output)
        except Exception:  # The model has taken the user's batch, so it is ours that it refuses.
            inputs.skipped.append(say(excuse))
    return findings
