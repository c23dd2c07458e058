"""Find an exercise's checker, run it, and say how the answer did."""

import re
import textwrap
import traceback
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

from wellfed._messages import one_line
from wellfed.exercises._judging import Checker, NotAttempted, NotYet

_passed: set[str] = set()


@dataclass(frozen=True)
class Verdict:
    status: Literal["Correct", "Not yet", "Not attempted"]
    message: str


def check(exercise_id: str, answer: Any) -> None:
    """Try an answer on several inputs, and print what is right or wrong with it.

    A wrong answer raises nothing, so "Run all" passes with the exercises unanswered.

    >>> check("02.1", ...)
    Not attempted. Replace the `...` with your code, and run the cell again.
    Lesson 02: 0 of 3 passed. Still open: 02.1, 02.2, 02.3.
    """
    verdict = judge(exercise_id, answer)
    if verdict.status == "Correct":
        _passed.add(exercise_id)
    else:
        _passed.discard(exercise_id)
    for line in f"{verdict.status}. {verdict.message}".splitlines():
        print(textwrap.fill(line, 96, break_on_hyphens=False))
    print(_progress(exercise_id[:2]))


def judge(exercise_id: str, answer: Any) -> Verdict:
    checker = _find_checker(exercise_id)
    try:
        if answer is ...:
            raise NotAttempted
        return Verdict("Correct", checker(answer))
    except NotAttempted:
        return Verdict("Not attempted", "Replace the `...` with your code, and run the cell again.")
    except NotYet as diagnosis:
        return Verdict("Not yet", str(diagnosis))
    except Exception as error:
        return Verdict("Not yet", _describe_crash(error))


def checkers_of(lesson: str) -> dict[str, Checker]:
    module = f"{__package__}._lesson_{lesson}"
    return import_module(module).CHECKERS if find_spec(module) else {}


def _find_checker(exercise_id: str) -> Checker:
    if not (isinstance(exercise_id, str) and re.fullmatch(r"\d\d\.\d+", exercise_id)):
        raise ValueError(f'An exercise id is a string such as "02.1", not {exercise_id!r}.')
    checkers = checkers_of(exercise_id[:2])
    if exercise_id not in checkers:
        known = ", ".join(checkers) or "none in this version of the course"
        raise ValueError(f"There is no exercise {exercise_id}. Its lesson has {known}.")
    return checkers[exercise_id]


def _describe_crash(error: Exception) -> str:
    """Name the error, and the last line of the student's own that led to it."""
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__") == "__main__":
            code = frame.f_code
            line = traceback.FrameSummary(code.co_filename, number, code.co_name).line
            place = f"In {code.co_name}, at: {line or f'line {number}'}"
            return f"Your code raised {one_line(error)}\n{place}"
    return (
        f"Trying your answer raised {one_line(error)}\n"
        "Does it take the arguments, and return the kind of value, that the exercise asks for?"
    )


def _progress(lesson: str) -> str:
    exercises = list(checkers_of(lesson))
    still_open = [name for name in exercises if name not in _passed]
    summary = f"Lesson {lesson}: {len(exercises) - len(still_open)} of {len(exercises)} passed."
    return f"{summary} Still open: {', '.join(still_open)}." if still_open else summary
