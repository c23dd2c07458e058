"""How a finding is declared. Each check declares its own in `_faults.py`, apart from its rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal, NamedTuple, TypeVar

from wellfed._language import say

from .report import Finding

_Wording = TypeVar("_Wording")


class Why(NamedTuple):
    """A likely cause, and its fix. The fix is printed after "Fix: "."""

    cause: str
    fix: str


@dataclass(frozen=True)
class Fault:
    """A finding's code, and all that it can say, as whole sentences with named placeholders.

    `evidence` and `why` each hold one wording, or several by name. A rule names the ones that fit,
    and gets "usual" if it names none.

    >>> too_long = Fault(
    ...     "too-long",
    ...     "either",
    ...     "A row has more tokens than the model has positions.",
    ...     evidence="Row {row} is too long.",
    ...     why={
    ...         "usual": Why("It was not cut.", "cut it to {limit} tokens."),
    ...         "grew": Why("It gained tokens after the cut.", "cut it last."),
    ...     },
    ... )
    >>> print(too_long.found(why="grew", is_error=True, row=3))
    error  too-long: Row 3 is too long.
           It gained tokens after the cut.
           Fix: cut it last.
    """

    code: str
    severity: Literal["error", "warning", "either"]
    meaning: str
    evidence: str | Mapping[str, str]
    why: Why | Mapping[str, Why]

    def found(
        self,
        *,
        evidence: str = "usual",
        why: str = "usual",
        is_error: bool | None = None,
        **facts: Any,
    ) -> Finding:
        """Fill in the wording with `facts`. `is_error` settles a severity of "either"."""
        if (self.severity == "either") == (is_error is None):
            rule = "Pass is_error if, and only if, the severity is 'either'"  # not a message
            raise TypeError(f"{rule}: {self.code}")
        is_error = is_error or self.severity == "error"
        seen = _by_name(self.evidence)[evidence]
        cause, fix = _by_name(self.why)[why]
        message = "\n".join([say(seen, **facts), say(cause, **facts)])
        return Finding(self.code, "error" if is_error else "warning", message, say(fix, **facts))

    def templates(self) -> list[str]:
        """Every sentence that a finding with this code can hold."""
        templates = list(_by_name(self.evidence).values())
        for why in _by_name(self.why).values():
            templates += [why.cause, why.fix]
        return templates


def catalogue(faults: ModuleType) -> list[Fault]:
    """List what a check can find, given its `_faults` module."""
    return [value for value in vars(faults).values() if isinstance(value, Fault)]


def _by_name(wording: _Wording | Mapping[str, _Wording]) -> Mapping[str, _Wording]:
    return wording if isinstance(wording, Mapping) else {"usual": wording}
