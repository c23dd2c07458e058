"""Judge one notebook's answers, so that a bad statement costs only those that need it."""

import textwrap
from contextlib import closing
from threading import Event

from wellfed._language import say
from wellfed._messages import one_line
from wellfed.course._grading import process
from wellfed.course._grading.outcome import DID_NOT_RUN, Outcome
from wellfed.course._grading.plan import Action, needed_by, plan
from wellfed.course._grading.steps import Step
from wellfed.course._grading.submission import Attempt, Submission
from wellfed.course._saved import CORRECT, NOT_ATTEMPTED, NOT_YET


def outcomes_of(submission: Submission, stop: Event) -> dict[str, Outcome]:
    """Of several answers to an exercise, the best counts."""
    best = dict(submission.settled)
    try:
        for attempt, outcome in _judge(submission, submission.attempts, stop, in_full=False):
            if outcome.rank >= best[attempt.exercise].rank:
                best[attempt.exercise] = outcome
        # Code can depend on a cell in ways that no name shows, such as through a file.
        disputed = {name for name in submission.claimed & set(best) if best[name].status != CORRECT}
        again = [attempt for attempt in submission.attempts if attempt.exercise in disputed]
        for attempt, outcome in _judge(submission, again, stop, in_full=True):
            if outcome.status == CORRECT:
                best[attempt.exercise] = outcome
    except (OSError, ValueError, TypeError, SyntaxError) as error:
        # Whatever one notebook does to its worker, the rest of the class is still graded.
        detail = say("This notebook could not be run. {error}", error=one_line(error))
        failed = Outcome(DID_NOT_RUN, detail)
        for attempt in submission.attempts:
            best[attempt.exercise] = max(best[attempt.exercise], failed, key=lambda it: it.rank)
    return best


def _judge(
    submission: Submission, attempts: list[Attempt], stop: Event, *, in_full: bool
) -> list[tuple[Attempt, Outcome]]:
    """When a worker is lost, start another for the remaining answers, without the culprit."""
    outcomes: dict[Attempt, Outcome] = {}
    fatal: dict[Step, str] = {}
    while waiting := [attempt for attempt in attempts if attempt not in outcomes]:
        actions = [each for each in plan(submission, waiting, in_full=in_full) if each not in fatal]
        failures = dict(fatal)
        with closing(process.run([_order(action) for action in actions], stop)) as reports:
            for action, report in zip(actions, reports, strict=False):
                if isinstance(action, Attempt):
                    needed = needed_by(action, submission.steps)
                    causes = [text for step, text in failures.items() if step in needed]
                    outcomes[action] = _outcome(report, causes)
                elif report.error:
                    failures[action] = _failure(action, report.error)
                    if report.is_last:
                        fatal[action] = failures[action]
    return list(outcomes.items())


def _order(action: Action) -> dict[str, str]:
    if isinstance(action, Attempt):
        return {"code": action.answer, "exercise": action.exercise}
    return {"code": action.code}


def _failure(step: Step, error: str) -> str:
    line = textwrap.shorten(step.code.strip().partition("\n")[0], 80, placeholder=" ...")
    cause = step.syntax_error or error
    return say("The answer needs `{line}`, which failed. {error}", line=line, error=cause)


def _outcome(report: process.Report, causes: list[str]) -> Outcome:
    """`causes` are the failures of statements that the answer needs, the first one first."""
    if report.status in (CORRECT, NOT_ATTEMPTED):
        return Outcome(report.status, report.detail)
    if causes and "NameError" in report.error + report.detail:
        return Outcome(DID_NOT_RUN, causes[0])
    if report.error:
        detail = say("The answer could not be tried. {error}", error=report.error)
        return Outcome(DID_NOT_RUN, detail)
    return Outcome(NOT_YET, "\n".join([report.detail, *causes[:1]]))
