"""What to teach again: each exercise's pass rate, and its commonest diagnoses."""

import re
from collections import Counter, defaultdict

from wellfed._language import later, say, sentences
from wellfed._wrapping import columns, wrap
from wellfed.course._grading.outcome import DID_NOT_RUN, Outcome, Results, in_order
from wellfed.course._grading.sheet import printable, shortened
from wellfed.course._saved import CORRECT, NOT_ATTEMPTED, NOT_YET
from wellfed.course._text import WIDTH, print_wrapped

_MOST_DIAGNOSES = 3
_LONGEST_DIAGNOSIS = 360
_FAILURES = {
    NOT_YET: later("Not yet: {count}."),
    NOT_ATTEMPTED: later("Not attempted: {count}."),
    DID_NOT_RUN: later("Did not run: {count}."),
}
# Without re.ASCII, a Chinese character beside a value would count as part of its word.
_QUOTED = re.compile(r"""(?<!\w)('.*?'|".*?")(?!\w)|“.*?”|「.*?」""", re.ASCII)
_NUMBER = re.compile(r"-?\b\d[\d,]*(\.\d+)?(e[-+]?\d+)?|\b(True|False|nan|inf)\b", re.ASCII)
_BRACKETS = re.compile(r"\[[^][]*\]|\{[^{}]*\}|\([#, ]*\)|（[#、， ]*）")


def print_summary(results: Results) -> None:
    by_exercise: dict[str, list[Outcome]] = defaultdict(list)
    for name in sorted(results):
        for exercise, outcome in results[name].items():
            by_exercise[exercise].append(outcome)
    unreadable = by_exercise.pop("", [])

    print()
    for exercise in sorted(by_exercise, key=in_order):
        print(_pass_rate(exercise, by_exercise[exercise]))
        for alike in _commonest(by_exercise[exercise]):
            _print_diagnosis(alike)
    print()
    if unreadable:
        notice = say(
            "Files that could not be graded, each with one row that says why: {count}.",
            count=len(unreadable),
        )
        print_wrapped(notice)
    if any(exercise.endswith("0") for exercise in by_exercise):
        advice = say(
            "Excel reads an id such as 14.10 as the number 14.1. To keep the two apart, open the "
            "file with Data > From Text/CSV, and set the column `exercise` to Text."
        )
        print_wrapped(advice)


def _print_diagnosis(alike: list[str]) -> None:
    start = say("{answers:>7} x ", answers=len(alike))
    example = shortened(printable(alike[0]), _LONGEST_DIAGNOSIS)
    lines = wrap(example, WIDTH - columns(start), break_long_words=True)
    print(start + ("\n" + " " * columns(start)).join(lines))


def mistake_in(diagnosis: str) -> str:
    """The diagnosis without its values, which differ between students who made one mistake."""
    text = _NUMBER.sub("#", _QUOTED.sub("#", _without_students_line(diagnosis)))
    while _BRACKETS.search(text):
        text = _BRACKETS.sub("#", text)
    return " ".join(text.split())


def _without_students_line(diagnosis: str) -> str:
    """The template is that of exercises/_runner.py, which writes the line."""
    line = re.escape(say("In {function}, at: {place}", function="FUNCTION", place="PLACE"))
    pattern = line.replace("FUNCTION", r"\S+").replace("PLACE", ".*")
    return re.sub(f"(?m)^{pattern}", "", diagnosis)


def _pass_rate(exercise: str, outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    passed, total = counts[CORRECT], len(outcomes)
    rate = say(
        "{passed} of {total} correct ({share:.0%}).",
        passed=passed,
        total=total,
        share=passed / total,
    )
    rest = [
        say(template, count=counts[status])
        for status, template in _FAILURES.items()
        if counts[status]
    ]
    return f"{exercise:6}{sentences(rate, *rest)}"


def _commonest(outcomes: list[Outcome]) -> list[list[str]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        if outcome.status in (NOT_YET, DID_NOT_RUN):
            groups[mistake_in(outcome.detail)].append(outcome.detail)
    return sorted(groups.values(), key=len, reverse=True)[:_MOST_DIAGNOSES]
