"""What every check returns."""

from dataclasses import dataclass, field
from typing import Literal

from wellfed._language import say
from wellfed._wrapping import columns, wrap

_WIDTH = 99


@dataclass(frozen=True)
class Finding:
    """One fault. Its `message` has the evidence, then the likely cause on a line of its own.

    >>> print(Finding("empty-batch", "error", "There are no rows.", "skip the batch."))
    error  empty-batch: There are no rows.
           Fix: skip the batch.
    """

    code: str
    severity: Literal["error", "warning"]
    message: str
    fix: str

    def __str__(self) -> str:
        fix = say("Fix: {fix}", fix=self.fix)
        severity = say("error") if self.severity == "error" else say("warning")
        return _under(severity, f"{self.code}: {self.message}\n{fix}")


def _under(label: str, text: str) -> str:
    head = f"{label}  "
    width = _WIDTH - columns(head)
    lines = []
    for paragraph in text.splitlines():
        lines += wrap(paragraph, width)
    new_line = "\n" + " " * columns(head)
    return head + new_line.join(lines)


@dataclass(repr=False)
class Report:
    """The findings of a check. It is true when none of them is an error.

    `checked` says what was read, and `skipped` what was not judged, in short sentences.

    >>> report = Report([Finding("one-class", "warning", "There is one class.", "add one.")])
    >>> report.ok, [finding.code for finding in report.findings]
    (True, ['one-class'])
    >>> Report(checked=["The labels are the third field."], skipped=["The pixels were not judged."])
    ok  no findings
    checked  The labels are the third field.
    skipped  The pixels were not judged.
    """

    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list, kw_only=True, compare=False)
    skipped: list[str] = field(default_factory=list, kw_only=True, compare=False)

    @property
    def ok(self) -> bool:
        """Whether no finding is an error. Warnings do not count."""
        return all(finding.severity != "error" for finding in self.findings)

    def raise_if_failed(self) -> None:
        """Raise `CheckError` if a finding is an error."""
        if not self.ok:
            error = CheckError("\n".join(map(str, self.findings)))
            error.report = self
            raise error

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        parts = [str(finding) for finding in self.findings] or [say("ok  no findings")]
        if self.checked:
            parts.append(_under(say("checked"), "\n".join(self.checked)))
        if self.skipped:
            parts.append(_under(say("skipped"), "\n".join(self.skipped)))
        return "\n".join(parts)


class CheckError(ValueError):
    """A check found an error. `report` holds the findings.

    >>> try:
    ...     Report([Finding("empty-batch", "error", "No rows.", "skip it.")]).raise_if_failed()
    ... except CheckError as error:
    ...     error.report.findings[0].code
    'empty-batch'
    """

    report: Report
