"""`wellfed reset`: the current workbook, with the student's answers carried over."""

import json
import re
import uuid
from itertools import count
from pathlib import Path

from wellfed._language import languages, later, listed, say, speaking
from wellfed.course import _folder, _saved
from wellfed.course._errors import CourseError
from wellfed.course._saved import Answer, Cell, Saved, exercises_in, source_of
from wellfed.course._text import print_wrapped

# The build numbers its cells like this. Jupyter gives a new cell a random id.
_COURSE_ID = re.compile(r"cell-\d+")
_LEFT_OVER = later(
    "## From your earlier copy\n\n"
    "These are cells that you added, and answers to exercises that have been replaced."
)


def reset(number: str, given: Path | None, language: str | None) -> None:
    work = _folder.read_work(_folder.existing(given))
    language = language or work.language()
    with speaking(language):
        _reset_lessons(number, work, language)


def _reset_lessons(number: str, work: _folder.Work, language: str) -> None:
    numbers = work.outdated(language) if number == "all" else [number]
    if not numbers:
        print(say("Every lesson is at its current version."))
    try:
        changed = [_reset_one(work, _folder.workbook(each, language)) for each in numbers]
    except OSError as error:
        message = say(
            "Could not write to {folder}: {reason}. Your work is still there. "
            "Mend the cause, and run this again.",
            folder=work.folder,
            reason=error.strerror,
        )
        raise CourseError(message) from error
    if any(changed):
        advice = say(
            "If a lesson is open in JupyterLab, close its tab without saving, and open it again."
        )
        print_wrapped(advice)


def _reset_one(work: _folder.Work, current: Path) -> bool:
    places = _folder.places_of(work.folder, current.parent.name, current.name)
    target = places[0]
    shown = _shown(target, work)
    pristine = _folder.local_copy(current)
    old = [path for path in places if path.exists() and path.read_bytes() != pristine]
    if target.exists() and not old:
        print(say("{file} is already the current version, with nothing added.", file=shown))
        return False

    fresh = Saved(target, json.loads(pristine))
    old.sort(key=lambda path: path.stat().st_mtime_ns)
    carried = _carry_over([work.notebooks[path] for path in old if path in work.notebooks], fresh)
    backups = [_keep(path, beside=target) for path in old]
    _folder.write_notebook(target, fresh.content)
    for path in set(old) - {target}:
        path.unlink()

    print(say("{file} is now the current version.", file=shown))
    if carried:
        message = say(
            "Your answers to these exercises were carried over: {exercises}.",
            exercises=listed(carried),
        )
        print_wrapped(message)
    for backup in backups:
        print(say("Your earlier copy is kept, whole, as {file}.", file=_shown(backup, work)))
    return True


def _carry_over(copies: list[Saved], fresh: Saved) -> list[str]:
    """Put the student's cells into `fresh`, and name the answered exercises. Oldest copy first."""
    best: dict[str, tuple[Answer, list[Cell]]] = {}
    written = []
    for copy in copies:
        own = [cell for cell in copy.cells if _is_students(cell, copy)]
        written += own
        for answer in copy.answers():
            is_answered = _holds(own, answer.cell) or answer.status == _saved.CORRECT
            rival = best.get(answer.exercise)
            if is_answered and (rival is None or answer.rank >= rival[0].rank):
                best[answer.exercise] = answer, _with_helpers(answer.cell, copy)

    cells: list[Cell] = []
    for cell in fresh.cells:
        answered = [name for name in exercises_in(cell) if name in best]
        if not answered:
            cells.append(cell)
            continue
        answer, group = best[answered[0]]
        if not _holds(cells, answer.cell):  # One cell can answer two exercises.
            answer.cell.update(id=cell["id"], metadata=cell["metadata"])
            cells += [member for member in group if not _holds(cells, member)]

    left_over = [cell for cell in written if not _holds(cells, cell)]
    if left_over and _left_over_headings().isdisjoint(map(source_of, left_over)):
        cells.append({"cell_type": "markdown", "metadata": {}, "source": say(_LEFT_OVER)})
    placed = {cell["id"] for cell in fresh.cells}
    for cell in [*cells, *left_over]:
        if cell.get("id") not in placed or _holds(left_over, cell):
            cell["id"] = uuid.uuid4().hex
    fresh.content["cells"] = [*cells, *left_over]
    return sorted(best)


def _left_over_headings() -> set[str]:
    """An earlier reset may have written its heading in another language."""
    headings = set()
    for language in languages():
        with speaking(language):
            headings.add(say(_LEFT_OVER))
    return headings


def _is_students(cell: Cell, copy: Saved) -> bool:
    """An answer, or a cell that the student added."""
    if exercises_in(cell) or "exercise" in _saved.tags_of(cell):
        return not copy.is_stub(cell)
    # Where an editor has renewed every id, an added cell cannot be told from the lesson's.
    ids_are_kept = any(map(_has_course_id, copy.cells))
    return ids_are_kept and not _has_course_id(cell) and bool(source_of(cell).strip())


def _has_course_id(cell: Cell) -> bool:
    return bool(_COURSE_ID.fullmatch(str(cell.get("id"))))


def _with_helpers(answer: Cell, copy: Saved) -> list[Cell]:
    """The answer, after the cells that the student added directly above it."""
    end = next(index for index, cell in enumerate(copy.cells) if cell is answer)
    start = end
    while start > 0:
        above = copy.cells[start - 1]
        if exercises_in(above) or not _is_students(above, copy):
            break
        start -= 1
    return copy.cells[start : end + 1]


def _holds(cells: list[Cell], wanted: Cell) -> bool:
    return any(cell is wanted for cell in cells)


def _keep(path: Path, *, beside: Path) -> Path:
    names = (beside.with_suffix(f".old-{number}.ipynb") for number in count(1))
    backup = next(name for name in names if not name.exists())
    _folder.write_whole(backup, path.read_bytes())
    return backup


def _shown(path: Path, work: _folder.Work) -> str:
    return path.relative_to(work.folder).as_posix()
