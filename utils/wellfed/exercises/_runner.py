"""Find an exercise's checker, run it, and say how the answer did."""

import re
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from types import FrameType
from typing import Any, Literal

from wellfed._language import later, listed, say
from wellfed._messages import one_line
from wellfed._wrapping import wrap
from wellfed.course._progress import passed_in_this_notebook
from wellfed.exercises._judging import Checker, NotAttempted, NotYet
from wellfed.exercises._limits import Runaway, brief_printing, within_limits

_WIDTH, _MOST_LINES = 96, 16
# course/_saved.py reads these openings back from saved notebooks, in every language.
_VERDICTS = {
    "Correct": later("Correct. {message}"),
    "Not yet": later("Not yet. {message}"),
    "Not attempted": later("Not attempted. {message}"),
}

# Whether each exercise that this kernel has checked passed the last time.
_latest: dict[str, bool] = {}


@dataclass(frozen=True)
class Verdict:
    status: Literal["Correct", "Not yet", "Not attempted"]
    message: str


def check(exercise_id: str, answer: Any) -> None:
    """Try an answer on several inputs, and print what is right or wrong with it.

    A wrong answer raises nothing, so "Run all" passes with the exercises unanswered.
    One that does not end is given up after 25 s.

    >>> check("02.1", ...)
    Not attempted. Replace the `...` with your code, and run the cell again.
    """
    with brief_printing():
        verdict = judge(exercise_id, answer)
    _latest[exercise_id] = verdict.status == "Correct"
    print(_fitted(say(_VERDICTS[verdict.status], message=verdict.message)))
    if summary := _passed_so_far(exercise_id[:2]):
        print(_fitted(summary))


def judge(exercise_id: str, answer: Any) -> Verdict:
    checker = _find_checker(exercise_id)
    try:
        if answer is ...:
            raise NotAttempted
        return Verdict("Correct", within_limits(lambda: checker(answer)))
    except NotAttempted:
        advice = say("Replace the `...` with your code, and run the cell again.")
        return Verdict("Not attempted", advice)
    except Runaway as runaway:
        return Verdict("Not yet", f"{runaway}\n{_students_line(runaway.frames)}".strip())
    except NotYet as diagnosis:
        return Verdict("Not yet", str(diagnosis))
    except (Exception, SystemExit) as error:
        return Verdict("Not yet", _describe_crash(error))


def checkers_of(lesson: str) -> dict[str, Checker]:
    return _table_of(lesson, "CHECKERS")


def retired_checkers_of(lesson: str) -> dict[str, Checker]:
    """Exercises that the lesson no longer has, and that students' saved copies still do."""
    return _table_of(lesson, "RETIRED")


def _table_of(lesson: str, name: str) -> dict[str, Checker]:
    module = f"{__package__}._lesson_{lesson}"
    return getattr(import_module(module), name, {}) if find_spec(module) else {}


def _find_checker(exercise_id: str) -> Checker:
    if not (isinstance(exercise_id, str) and re.fullmatch(r"\d\d\.\d+", exercise_id)):
        raise ValueError(
            say('An exercise id is a string such as "02.1", not {id!r}.', id=exercise_id)
        )
    current = checkers_of(exercise_id[:2])
    checkers = current | retired_checkers_of(exercise_id[:2])
    if exercise_id not in checkers:
        known = listed(current) or say("none in this version of the course")
        raise ValueError(
            say("There is no exercise {id}. Its lesson has {known}.", id=exercise_id, known=known)
        )
    return checkers[exercise_id]


def _describe_crash(error: BaseException) -> str:
    frames = list(traceback.walk_tb(error.__traceback__))
    if line := _students_line(reversed(frames)):
        return say("Your code raised {error}\n{line}", error=one_line(error), line=line)
    return say(
        "Trying your answer raised {error}\n"
        "Does it take the arguments, and return the kind of value, that the exercise asks for?",
        error=one_line(error),
    )


def _students_line(frames: Iterable[tuple[FrameType, int]]) -> str:
    """Name the innermost line that is the student's own, if there is one."""
    for frame, number in frames:
        if frame.f_globals.get("__name__") == "__main__":
            code = frame.f_code
            line = traceback.FrameSummary(code.co_filename, number, code.co_name).line
            place = line or say("line {number}", number=number)
            return say("In {function}, at: {place}", function=code.co_name, place=place)
    return ""


def _fitted(verdict: str) -> str:
    """A verdict quotes the answer's values, of any size. Its start and its end say the most."""
    most = _WIDTH * _MOST_LINES
    if len(verdict) > 2 * most:
        verdict = f"{verdict[:most]} {verdict[-most:]}"
    lines = []
    for paragraph in verdict.splitlines():
        lines += wrap(paragraph, _WIDTH, break_long_words=True) or [""]
    if len(lines) > _MOST_LINES:
        kept = _MOST_LINES // 2 - 1
        lines = [*lines[:kept], "...", *lines[-kept:]]
    return "\n".join(lines)


def _passed_so_far(lesson: str) -> str:
    """A kernel that has restarted knows only part of the story, so it calls no exercise open."""
    saved = passed_in_this_notebook()
    results = dict.fromkeys(saved or (), True) | _latest
    passed = listed(
        name for name in checkers_of(lesson) | retired_checkers_of(lesson) if results.get(name)
    )
    if not passed:
        return ""
    if saved is None:
        return say("Passed since the kernel started: {passed}.", passed=passed)
    return say("Passed in this notebook: {passed}.", passed=passed)
