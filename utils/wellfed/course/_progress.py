"""`wellfed progress`: which exercises have passed, as the saved notebooks have it."""

import os
from collections.abc import Iterable
from pathlib import Path

from wellfed._language import current, later, listed, say, sentences, speaking
from wellfed._wrapping import columns, pad, wrap
from wellfed.course import _folder, _saved
from wellfed.course._saved import CORRECT, NOT_ATTEMPTED, NOT_YET, UNCHECKED, Saved
from wellfed.course._text import WIDTH, print_wrapped

_COUNT_WIDTH = 10
_GROUPS = {
    CORRECT: later("Passed: {exercises}."),
    NOT_YET: later("Not yet: {exercises}."),
    UNCHECKED: later("Written but not run: {exercises}."),
    NOT_ATTEMPTED: later("To do: {exercises}."),
}


def progress() -> None:
    """Print the lessons, and the exercises that you have passed in this course folder.

    It reads your saved notebooks and runs nothing, so save first. It lists the edition of
    `wf.setup(lang=...)`.

    >>> progress()
    This notebook is not in a course folder...
    """
    if folder := _folder.enclosing():
        print_progress(folder, current())
    else:
        message = say(
            "This notebook is not in a course folder, so there are no saved lessons to read. "
            "`python run.py lab` makes one. "
            "In Colab, each notebook that you save keeps its verdicts."
        )
        print_wrapped(message)


def print_progress(folder: Path, language: str | None) -> None:
    work = _folder.read_work(folder)
    language = language or work.language()
    statuses = best_statuses(work.notebooks.values())
    lessons = [_saved.read(path) for path in _folder.workbooks(language).values()]
    with speaking(language):
        _print_table(lessons, statuses)
        _print_retired(lessons, statuses)
        for notice in work.notices(language):
            print_wrapped(notice)


def _print_table(lessons: list[Saved], statuses: dict[str, str]) -> None:
    width = max(columns(lesson.title()) for lesson in lessons) + 2
    print(pad(say("Lesson"), width) + pad(say("Passed"), _COUNT_WIDTH) + say("Exercises"))
    passed = total = 0
    for lesson in lessons:
        exercises = [answer.exercise for answer in lesson.answers()]
        count = sum(statuses.get(exercise) == CORRECT for exercise in exercises)
        passed += count
        total += len(exercises)
        score = say("{passed} of {exercises}", passed=count, exercises=len(exercises))
        start = pad(lesson.title(), width) + pad(score, _COUNT_WIDTH)
        lines = wrap(_summary(exercises, statuses), WIDTH - columns(start))
        print(start + ("\n" + " " * columns(start)).join(lines))
    print()
    print(say("You have passed {passed} of {total} exercises.", passed=passed, total=total))


def _print_retired(lessons: list[Saved], statuses: dict[str, str]) -> None:
    in_use = {answer.exercise for lesson in lessons for answer in lesson.answers()}
    retired = [name for name in statuses if name not in in_use and statuses[name] == CORRECT]
    if retired:
        message = say(
            "You also passed these, which have been replaced since: {exercises}.",
            exercises=listed(sorted(retired)),
        )
        print_wrapped(message)


def best_statuses(notebooks: Iterable[Saved]) -> dict[str, str]:
    """An exercise can stand in several copies and editions. Its best verdict counts."""
    answers = [answer for notebook in notebooks for answer in notebook.answers()]
    answers.sort(key=lambda answer: answer.rank)
    return {answer.exercise: answer.status for answer in answers}


def passed_in_this_notebook() -> set[str] | None:
    """What the kernel's own notebook had passed when last saved, if that file can be found."""
    # Jupyter names the notebook here. Colab does not.
    name = os.environ.get("JPY_SESSION_NAME", "")
    try:
        statuses = best_statuses([_saved.read(Path(name))])
    except _saved.Unreadable:
        return None
    return {exercise for exercise, status in statuses.items() if status == CORRECT}


def _summary(exercises: list[str], statuses: dict[str, str]) -> str:
    groups: dict[str, list[str]] = {status: [] for status in _GROUPS}
    for exercise in exercises:
        groups[statuses.get(exercise, NOT_ATTEMPTED)].append(exercise)
    if groups[CORRECT] == exercises:
        return say("Done.")
    if groups[NOT_ATTEMPTED] == exercises:
        return say("Not started.")
    parts = [
        say(_GROUPS[status], exercises=listed(names)) for status, names in groups.items() if names
    ]
    return sentences(*parts)
