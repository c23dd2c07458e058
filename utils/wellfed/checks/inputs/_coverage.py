"""Say which fields the rules have read, and which they have not judged."""

from collections.abc import Mapping

from wellfed._language import later, listed, say

from ._batch import ANSWERS, MEDIA, Inputs


def describe(inputs: Inputs, was_run: bool) -> tuple[list[str], list[str]]:
    """Return the sentences for `checked` and for `skipped`, of a batch whose form is sound."""
    read = [name for name in inputs.given if _was_read(inputs, name)]
    unread = [name for name in inputs.given if name not in read and _holds_data(inputs, name)]
    checked, skipped = [], []
    if read:
        checked.append(say("The rules read {names}.", names=listed(read)))
    if inputs.media and was_run:
        message = later("The normalisation of {names} was not judged.")
        skipped.append(say(message, names=listed(inputs.media)))
    elif inputs.media:
        message = later("The size, type and normalisation of {names} were not judged.")
        skipped.append(say(message, names=listed(inputs.media)))
    if unread:
        skipped.append(say("No rule judges {names} for this model.", names=listed(unread)))
    absent = [name for name in MEDIA if name in inputs.parameters]
    if absent and not inputs.media and not was_run:
        skipped.append(say("The batch has no {name}, which the model may need.", name=absent[0]))
    if inputs.own_forward and not was_run:
        message = later("{model} has a forward of its own, whose body was not read.")
        skipped.append(say(message, model=type(inputs.model).__name__))
    return checked, skipped


def _was_read(inputs: Inputs, name: str) -> bool:
    if name == "labels":
        return name in inputs.fields and inputs.judges_labels
    if name in ANSWERS:
        return name in inputs.fields and inputs.has_text
    if name in ("input_ids", "inputs_embeds") and inputs.words is None:
        return False
    return name in inputs.fields or name in inputs.media


def _holds_data(inputs: Inputs, name: str) -> bool:
    value = inputs.given[name]
    return hasattr(value, "shape") or isinstance(value, list | tuple | Mapping)
