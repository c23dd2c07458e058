"""`wellfed handout`: a course folder whose workbooks have their hints, and no solutions."""

import json
from pathlib import Path
from typing import Any

from wellfed._language import listed, say
from wellfed._paths import COURSE
from wellfed.course import _folder, _saved
from wellfed.course._errors import CourseError
from wellfed.course._start import course_files
from wellfed.course._text import print_wrapped

_END_OF_FOLD = "</details>"


def handout(out: Path, language: str | None) -> None:
    out = out.expanduser()
    editions = [language] if language else _folder.languages()
    names = [
        name for name in course_files() if name.parts[0] != "notebooks" or name.parts[1] in editions
    ]
    try:
        _require_empty(out)
        for name in names:
            content = _folder.local_copy(COURSE / name)
            if name.suffix == ".ipynb":
                _folder.write_notebook(out / name, _without_solutions(json.loads(content)))
            else:
                _folder.write_whole(out / name, content)
    except OSError as error:
        message = say(
            "Could not write to {folder}: {reason}. Give another folder as OUT.",
            folder=out,
            reason=error.strerror,
        )
        raise CourseError(message) from error
    written = say(
        "Wrote {count} workbooks ({editions}) to {folder}, with hints and no solutions.",
        count=sum(name.suffix == ".ipynb" for name in names),
        editions=listed(editions),
        folder=out,
    )
    print_wrapped(written)
    caution = say(
        "The solutions are still public: the course has them, and `wellfed reset` brings them back."
    )
    print_wrapped(caution)


def _require_empty(out: Path) -> None:
    # A file manager leaves hidden files in a folder that looks empty.
    if out.is_file() or any(out.glob("[!.]*")):
        message = say(
            "{folder} already holds something, and nothing was written. "
            "Give a new or an empty folder as OUT.",
            folder=out,
        )
        raise CourseError(message)


def _without_solutions(notebook: dict[str, Any]) -> dict[str, Any]:
    # The Colab badge opens the published workbook, which has the solutions.
    cells = [cell for cell in notebook["cells"] if "badge" not in _saved.tags_of(cell)]
    for cell in cells:
        if "solution" in _saved.tags_of(cell):
            # The hint is the first fold, whatever an edition calls it.
            hint, end, _ = _saved.source_of(cell).partition(_END_OF_FOLD)
            cell["source"] = (hint + end).splitlines(keepends=True)
    notebook["cells"] = cells
    # "fingerprint" goes on naming the lesson's version. This is the text as it was handed out.
    notebook["metadata"]["wellfed"]["handout"] = _saved.fingerprint(cells)
    return notebook
