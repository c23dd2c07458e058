"""Check a batch against the transformers model that will receive it."""

from typing import Any

from wellfed._language import later, say

from .._evidence import comes_from
from ..report import Finding, Report
from . import (
    _coverage,
    _decoder_rules,
    _label_rules,
    _language,
    _media_rules,
    _token_rules,
    _training_rules,
)
from ._batch import Inputs

# With these, the mask does not tell where the texts begin and end.
_WRONG_MASK = ("mask-values", "tokens-hidden")


def check_inputs(
    batch: Any, model: Any, tokenizer: Any = None, *, generate: bool = False, run: bool = False
) -> Report:
    """Say whether `model(**batch)` would fail, or run and almost surely be wrong.

    `model` is a transformers model, or a module that holds one. With the `tokenizer`, or a
    processor, the check also knows the vocabulary and the special tokens. `generate=True` says
    that the batch is a set of prompts. The model is run only with `run=True`, and only if the rules
    find no error. It is left as it was.

    >>> import torch
    >>> from transformers import BertConfig, BertModel
    >>> model = BertModel(BertConfig(vocab_size=9, hidden_size=12, num_hidden_layers=1))
    >>> check_inputs({"input_ids": torch.tensor([[2, 9, 3]])}, model)
    error  id-out-of-range: input_ids[0, 1] is 9, but its table allows 0 to 8 (1 of 3 values).
           Tokens were added, or the tokenizer belongs to another model.
           Fix: load both by one name, or call model.resize_token_embeddings(len(tokenizer)).
    checked  The rules read input_ids.
    """
    _check_arguments(model, tokenizer)
    from . import _form_rules, _trial  # They import torch, which a PyTorch model has loaded.

    inputs = Inputs(batch, model, tokenizer, generate, run)
    findings = _form_rules.check_form(inputs)
    if not Report(findings).ok:
        skipped = say("The values were not judged: mend the form of the batch first.")
        return Report(_errors_first(findings), skipped=[skipped])
    if not inputs.has_values:
        checked = say("The rules read the keys, types and shapes.")
        return Report(findings, checked=[checked], skipped=[say("These tensors hold no values.")])
    findings += _check_values(inputs)
    obstacle = _trial.obstacle(inputs, findings) if run else None
    was_run = run and obstacle is None
    if was_run:
        findings = _trial.judge(inputs, findings)
    checked_fields, skipped_fields = _coverage.describe(inputs, was_run)
    if obstacle:
        inputs.skipped.append(obstacle)
    elif skipped_fields and not run and Report(findings).ok:
        skipped_fields.append(say("With run=True, the model itself is asked."))
    return Report(
        _errors_first(findings),
        checked=checked_fields + inputs.checked,
        skipped=inputs.skipped + skipped_fields,
    )


def _check_arguments(model: Any, tokenizer: Any) -> None:
    is_processor = comes_from(tokenizer, "transformers") and not comes_from(tokenizer, "torch")
    if tokenizer is not None and not is_processor and not hasattr(tokenizer, "pad_token_id"):
        message = later(
            "tokenizer must be a tokenizer or a processor from transformers, not {type}."
        )
        raise TypeError(say(message, type=type(tokenizer).__name__))
    if not comes_from(model, "torch") or not hasattr(model, "modules"):
        message = later(
            "model must be a transformers model, not {type}. "
            "The order is check_inputs(batch, model, tokenizer)."
        )
        raise TypeError(say(message, type=type(model).__name__))


def _check_values(inputs: Inputs) -> list[Finding]:
    findings = _apply(_token_rules.GROUPS, inputs) if inputs.has_text else []
    for rules in (_label_rules, _decoder_rules, _media_rules):
        findings += _apply(rules.GROUPS, inputs)
    if any(finding.code in _WRONG_MASK for finding in findings):
        inputs.skipped.append(
            say("The structure of the texts was not judged: mend the mask first.")
        )
    elif inputs.has_text:
        findings += _apply(_language.GROUPS, inputs)
    return findings + _apply(_training_rules.GROUPS, inputs)


def _apply(groups: tuple, inputs: Inputs) -> list[Finding]:
    """The rules of a group can share a cause, so only its first finding counts."""
    firsts = (next(group(inputs), None) for group in groups)
    return [finding for finding in firsts if finding]


def _errors_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity)
