"""`wellfed grade`: run the answers in a class's notebooks against the checkers."""

import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event

import psutil

from wellfed._language import say
from wellfed.course._errors import CourseError
from wellfed.course._grading import inbox, sheet
from wellfed.course._grading.judging import outcomes_of
from wellfed.course._grading.outcome import DID_NOT_RUN, Outcome, Results
from wellfed.course._grading.submission import read_submission
from wellfed.course._grading.summary import print_summary
from wellfed.course._saved import CORRECT, Unreadable
from wellfed.course._text import print_wrapped

_MOST_AT_ONCE = 8
_BYTES_EACH = 2 * 2**30


def grade(folder: Path, out: Path | None) -> None:
    folder = folder.expanduser()
    found = inbox.look_in(folder)
    total = len(found.notebooks)
    wanted = (out or Path("grades.csv")).expanduser()
    results: Results = {}
    # Opened first, so that a place that cannot be written to costs no waiting.
    with sheet.create(wanted) as file:
        for notice in found.notices():
            print_wrapped(sheet.printable(notice))
        print(say("Notebooks to grade: {total}. Their code runs with your rights.", total=total))
        try:
            _grade_all(folder, found.notebooks, results)
        except KeyboardInterrupt:
            message = say(
                "Stopped after {done} of {total} notebooks. Their results are in {file}.",
                done=len(results),
                total=total,
                file=file.name,
            )
            raise CourseError(message) from None
        finally:
            sheet.write(file, results)
    print_summary(results)
    if Path(file.name) != wanted:
        print(say("{file} was there already, and is unchanged.", file=wanted))
    print(say("The results are in {file}.", file=file.name))


def _grade_all(folder: Path, names: list[str], results: Results) -> None:
    def record(name: str, outcomes: dict[str, Outcome]) -> None:
        results[name] = outcomes
        line = say(
            "[{done}/{total}] {file}: {result}",
            done=len(results),
            total=len(names),
            file=name,
            result=_in_brief(outcomes),
        )
        print(sheet.printable(line), flush=True)

    stop = Event()
    pool = ThreadPoolExecutor(_at_once())
    try:
        running = {}
        for name in names:
            try:
                submission = read_submission(folder / name)
            except Unreadable as reason:
                record(name, {"": Outcome(DID_NOT_RUN, str(reason))})
            else:
                running[pool.submit(outcomes_of, submission, stop)] = name
        for finished in as_completed(running):
            record(running[finished], finished.result())
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _at_once() -> int:
    room = psutil.virtual_memory().available // _BYTES_EACH
    return max(1, min(os.cpu_count() or 1, room, _MOST_AT_ONCE))


def _in_brief(outcomes: dict[str, Outcome]) -> str:
    if "" in outcomes:
        return outcomes[""].detail
    passed = sum(outcome.status == CORRECT for outcome in outcomes.values())
    return say("{passed} of {total} correct", passed=passed, total=len(outcomes))
