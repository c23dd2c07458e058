"""Make the report: the findings, what was read, and what was not judged."""

import math

from wellfed._language import later, say

from ..report import Finding, Report
from ._batch import Batch
from ._output_rules import FEWEST_FOR_SIGMOID

_LOSS = {
    "logits": later("The loss is {loss}, and it reads the outputs as logits."),
    "probabilities": later("The loss is {loss}, and it reads the outputs as probabilities."),
    "log-probabilities": later(
        "The loss is {loss}, and it reads the outputs as log-probabilities."
    ),
    "values": later("The loss is {loss}."),
}
_NO_LOSS = later("No loss was given, so cross-entropy on logits was assumed.")
_LABELS = {
    "ids": later("The labels were read as class ids from 0 to {last}."),
    "rows": later("The labels were read as rows of {classes} probabilities."),
    "binary": later("The labels were read as a target from 0 to 1 for each output."),
    "distributions": later("The labels were read as distributions."),
    "values": later("The labels were read as regression targets."),
}
_STOPPED = later("The values were not judged. Mend the batch's form, and check again.")
_NO_VALUES = later("The values were not judged, since these tensors have none.")
_NO_COUNT = later("Without num_classes, the number of outputs was not compared with your data.")
_COUNT_UNUSED = later("num_classes was not used, since this loss takes no class ids.")
_TWIN_AXIS = later("The classes were taken from axis {axis}, but axis {other} has the same size.")
_FEW_OUTPUTS = later("Under {fewest} outputs are too few to show a sigmoid that is applied twice.")


def unread(finding: Finding) -> Report:
    """The report on outputs or labels that could not even be read."""
    return Report([finding], skipped=[say(_STOPPED)])


def stopped(b: Batch, *findings: Finding) -> Report:
    """The report on a batch whose form kept the rules from its values."""
    return Report(list(findings), checked=[_loss(b)], skipped=[say(_STOPPED)])


def without_values(b: Batch, findings: list[Finding]) -> Report:
    return Report(findings, checked=[_loss(b)], skipped=[say(_NO_VALUES)])


def judged(b: Batch, findings: list[Finding]) -> Report:
    classes = b.classes if b.has_classes else 0
    checked = [_loss(b), say(_LABELS[b.kind], classes=classes, last=classes - 1)]
    findings = sorted(findings, key=lambda finding: finding.severity)
    has_error = any(finding.severity == "error" for finding in findings)
    return Report(findings, checked=checked, skipped=[] if has_error else _blind_spots(b))


def _loss(b: Batch) -> str:
    return say(_LOSS[b.takes], loss=b.loss_name) if b.loss_name else say(_NO_LOSS)


def _blind_spots(b: Batch) -> list[str]:
    """What could still be wrong with a batch that passed."""
    skipped, shape = [], b.output_shape
    if b.kind == "ids" and b.num_classes is None:
        skipped.append(say(_NO_COUNT))
    if b.num_classes is not None and not b.has_classes:
        skipped.append(say(_COUNT_UNUSED))
    if b.kind == "ids" and len(shape) > 2 and shape[b.other_axis] == b.classes:
        skipped.append(say(_TWIN_AXIS, axis=b.axis, other=b.other_axis))
    if b.kind == "binary" and b.takes == "logits" and math.prod(shape) < FEWEST_FOR_SIGMOID:
        skipped.append(say(_FEW_OUTPUTS, fewest=FEWEST_FOR_SIGMOID))
    return skipped
