"""Read one student's notebook: its code, and where its answers are."""

from dataclasses import dataclass, field
from pathlib import Path

from wellfed._language import later, say
from wellfed.course import _saved
from wellfed.course._grading.outcome import DID_NOT_RUN, Outcome
from wellfed.course._grading.steps import Step, steps_of
from wellfed.course._grading.syllabus import expected_in
from wellfed.course._saved import CORRECT, NOT_ATTEMPTED, Saved, Unreadable

_MISSING = later("The exercise is not in this notebook.")
_UNTOUCHED = later("The exercise's cell is as it was handed out.")


@dataclass(frozen=True)
class Attempt:
    """An answer to judge: the value of the code `answer`, just after the step `after`."""

    exercise: str
    answer: str
    after: Step


@dataclass
class Submission:
    steps: list[Step]
    # By cell: when the student last ran it, as Jupyter counts.
    run_numbers: dict[int, int]
    # Saved as Correct. That earns a second, fuller run, and never a verdict.
    claimed: set[str]
    attempts: list[Attempt] = field(default_factory=list)
    # Every exercise, with its outcome if no attempt does better.
    settled: dict[str, Outcome] = field(default_factory=dict)


def read_submission(path: Path) -> Submission:
    saved = _saved.read(path)
    code = {index: cell for index, cell in enumerate(saved.cells) if cell["cell_type"] == "code"}
    counts = {index: cell.get("execution_count") for index, cell in code.items()}
    submission = Submission(
        steps_of({index: _saved.source_of(cell) for index, cell in code.items()}),
        run_numbers={index: count for index, count in counts.items() if isinstance(count, int)},
        claimed={answer.exercise for answer in saved.answers() if answer.status == CORRECT},
    )
    last_checks = _add_checked(submission, saved)
    for exercise, name in expected_in(saved, list(last_checks)).items():
        submission.settled.setdefault(exercise, Outcome(NOT_ATTEMPTED, say(_MISSING)))
        _add_unchecked(submission, exercise, name, below=last_checks.get(exercise, -1))
    if not submission.settled:
        raise Unreadable(later("It holds no exercise of this course."))
    return submission


def _add_checked(submission: Submission, saved: Saved) -> dict[str, int]:
    """Add what is handed to `wf.check`. Return the last cell that checks each exercise."""
    last_checks = {}
    for step in submission.steps:
        cell = saved.cells[step.cell]
        if step.syntax_error:
            detail = say("The answer's cell is not valid Python. {error}", error=step.syntax_error)
            for exercise in _saved.exercises_in(cell):
                submission.settled[exercise] = Outcome(DID_NOT_RUN, detail)
                last_checks[exercise] = step.cell
        for exercise, answer in step.checks:
            # Lesson 00 hands in a wrong answer of its own.
            if (exercise, answer) == ("00.1", "sorted"):
                continue
            submission.settled.setdefault(exercise, Outcome(NOT_ATTEMPTED, say(_UNTOUCHED)))
            last_checks[exercise] = step.cell
            if not saved.is_stub(cell):
                submission.attempts.append(Attempt(exercise, answer, step))
    return last_checks


def _add_unchecked(submission: Submission, exercise: str, name: str, *, below: int) -> None:
    """An answer that has the stub's name counts even when no `wf.check` follows it."""
    cells = [step.cell for step in submission.steps if name in step.binds and step.cell > below]
    if cells:
        end_of_cell = [step for step in submission.steps if step.cell == cells[-1]][-1]
        submission.attempts.append(Attempt(exercise, name, end_of_cell))
