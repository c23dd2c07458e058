"""`wellfed start`: lay out the workbooks, and open the lesson that was last worked on."""

import os
from collections.abc import Iterator
from pathlib import Path

from wellfed._language import say, say_count, speaking
from wellfed._paths import COURSE
from wellfed.course import _folder
from wellfed.course._errors import CourseError
from wellfed.course._lab import open_lab
from wellfed.course._text import print_wrapped


def start(
    given: Path | None, language: str | None, *, opens: bool, jupyter_options: list[str]
) -> None:
    folder = _folder.choose(given)
    work = _folder.read_work(folder)
    language = language or work.language()
    with speaking(language):
        message = say_count(
            "Copied {count} file to {folder}. No file that was there has changed.",
            "Copied {count} files to {folder}. No file that was there has changed.",
            _lay_out(folder),
            folder=folder,
        )
        print(message)
        for notice in work.notices(language):
            print_wrapped(notice)
        first = folder / "notebooks" / language / _folder.workbook("00", language).name
        _, lesson = work.latest(language) or (language, first)
        if opens:
            open_lab(folder, lesson, jupyter_options)
        else:
            print(say("Open {lesson}", lesson=lesson))


def course_files() -> Iterator[Path]:
    """What a course folder holds: the workbooks, and the pages that they link to."""
    languages = _folder.languages()
    editions = [f"{part}/{language}" for part in ("notebooks", "docs") for language in languages]
    for part in (*editions, "docs", "data"):
        for path in sorted((COURSE / part).glob("[!.]*")):
            if path.is_file():
                yield path.relative_to(COURSE)


def _lay_out(folder: Path) -> int:
    missing = [name for name in course_files() if not os.path.lexists(folder / name)]
    try:
        for name in missing:
            _folder.write_whole(folder / name, _folder.local_copy(COURSE / name))
    except OSError as error:
        message = say(
            "Could not write to {folder}: {reason}. Give another folder as DIR.",
            folder=folder,
            reason=error.strerror,
        )
        raise CourseError(message) from error
    return len(missing)
