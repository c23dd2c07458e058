"""Where things are: the course's workbooks, and a student's copies of them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wellfed._language import listed, say
from wellfed._paths import COURSE
from wellfed.course import _links, _saved
from wellfed.course._errors import CourseError
from wellfed.course._saved import Saved

DEFAULT = "well-fed"
_LESSON = "[0-9][0-9]_*.ipynb"


def languages() -> list[str]:
    return sorted(path.parent.name for path in COURSE.glob("notebooks/*/00_*.ipynb"))


def workbooks(language: str) -> dict[str, Path]:
    """The course's current workbooks, by lesson number."""
    paths = sorted((COURSE / "notebooks" / language).glob(_LESSON))
    return {path.name[:2]: path for path in paths}


def workbook(number: str, language: str) -> Path:
    known = workbooks(language)
    if number.zfill(2) not in known:
        message = say(
            "There is no lesson {number}. Give a number from {first} to {last}.",
            number=number,
            first=min(known),
            last=max(known),
        )
        raise CourseError(message)
    return known[number.zfill(2)]


def local_copy(path: Path) -> bytes:
    """A file of the course as it goes into a folder, where a lesson links to the one beside it."""
    if path.suffix != ".ipynb":
        return path.read_bytes()
    text = path.read_bytes().decode()
    return _links.relative(text, _links.published_at(text)).encode()


def is_clone(folder: Path) -> bool:
    return (folder / "run.py").is_file() and (folder / "utils/wellfed").is_dir()


def is_course_folder(folder: Path) -> bool:
    names = [path.name for path in workbooks("en").values()]
    places = [folder / "notebooks" / edition for edition in ("", *languages())]
    has_a_lesson = any((place / name).exists() for place in places for name in names)
    return has_a_lesson and not is_clone(folder)


def enclosing() -> Path | None:
    """The course folder that this process runs in. A kernel runs two levels down."""
    here = Path.cwd()
    return next(filter(is_course_folder, [here, *here.parents[:2]]), None)


def choose(given: Path | None) -> Path:
    if given is None:
        return enclosing() or Path(DEFAULT).resolve()
    folder = given.expanduser().resolve()
    # A clone's own notebooks are tracked, and answers in them would block `git pull`.
    return folder / DEFAULT if is_clone(folder) else folder


def existing(given: Path | None) -> Path:
    folder = choose(given)
    if not is_course_folder(folder):
        message = say(
            "There are no lessons in {folder}. Give your course folder as DIR, or make one "
            "with `python run.py lab` or `wellfed start`.",
            folder=folder,
        )
        raise CourseError(message)
    return folder


def places_of(folder: Path, language: str, name: str) -> list[Path]:
    """Where a student's copy of a lesson can be. Format 1 had English directly in notebooks/."""
    places = [folder / "notebooks" / language / name]
    return [*places, folder / "notebooks" / name] if language == "en" else places


@dataclass
class Work:
    """All the notebooks in a course folder, renamed ones included."""

    folder: Path
    notebooks: dict[Path, Saved] = field(default_factory=dict)
    unreadable: dict[Path, _saved.Unreadable] = field(default_factory=dict)

    def copies(self, language: str) -> Iterator[tuple[Path, Saved]]:
        """Each copy under a lesson's own name, with the course's workbook for it."""
        for current in workbooks(language).values():
            for path in places_of(self.folder, language, current.name):
                if path in self.notebooks:
                    yield current, self.notebooks[path]

    def latest(self, language: str | None = None) -> tuple[str, Path] | None:
        """The edition and the path of the lesson that was last worked on."""
        worked_on = [
            (edition, copy.path)
            for edition in ([language] if language else languages())
            for _, copy in self.copies(edition)
            if copy.was_worked_on
        ]
        return max(worked_on, key=lambda found: found[1].stat().st_mtime_ns, default=None)

    def language(self) -> str:
        latest = self.latest()
        return latest[0] if latest else "en"

    def outdated(self, language: str) -> list[str]:
        numbers = set()
        for current, copy in self.copies(language):
            # An untouched English lesson of format 1 has its successor in notebooks/en.
            matters = copy.was_worked_on or copy.path.parent.name == language
            if matters and copy.version not in (None, _saved.read(current).version):
                numbers.add(current.name[:2])
        return sorted(numbers)

    def notices(self, language: str) -> list[str]:
        notices = []
        for path, reason in self.unreadable.items():
            notice = say(
                "{file} was left out. {reason} Restore it from a backup, "
                "or get a fresh one with `reset NN`, which keeps this file.",
                file=path.relative_to(self.folder).as_posix(),
                reason=reason,
            )
            notices.append(notice)
        if outdated := self.outdated(language):
            notice = say(
                "These lessons have a newer version: {lessons}. To get one with your "
                "answers carried over, run `python run.py reset {first} --lang {language}` "
                "(or `wellfed reset`, after an install with pip). `reset all` takes them all.",
                lessons=listed(outdated),
                first=outdated[0],
                language=language,
            )
            notices.append(notice)
        return notices


def read_work(folder: Path) -> Work:
    work = Work(folder)
    for path in sorted([*folder.glob("*.ipynb"), *folder.glob("notebooks/**/*.ipynb")]):
        if any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue
        try:
            work.notebooks[path] = _saved.read(path)
        except _saved.Unreadable as reason:
            work.unreadable[path] = reason
    return work


def write_whole(path: Path, content: bytes) -> None:
    """Half a file under the real name would pass for the student's own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.wellfed-partial")
    partial.write_bytes(content)
    partial.replace(path)


def write_notebook(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False) + "\n"
    # Half of a surrogate pair cannot be UTF-8. This writes it as JSON's own escape.
    write_whole(path, text.encode("utf-8", "backslashreplace"))
