"""Find the notebooks in a folder, among what unzipping, Jupyter and `reset` leave there."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from wellfed._language import later, listed, say
from wellfed.course._errors import CourseError

# A browser can add a suffix of its own to a download.
_NOTEBOOK = re.compile(r"(?i)\.ipynb(\.txt|\.json)?$")
_BACKUP = re.compile(r"\.old-\d+(?=\.ipynb$)")
_PERHAPS_WORK = (".zip", ".rar", ".7z", ".gz", ".tar", ".py", ".pdf", ".html", ".docx")
_MOST_NAMED = 5
_BACKUPS = later("These are earlier copies that `reset` kept, and are left out: {names}.")
_OTHERS = later("These are not notebooks, and are left out: {names}. Unpack any archive.")


@dataclass
class Inbox:
    """Each name is relative to the folder."""

    notebooks: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    def notices(self) -> list[str]:
        left_out = {_BACKUPS: self.backups, _OTHERS: self.others}
        return [say(notice, names=_first_few(names)) for notice, names in left_out.items() if names]


def look_in(folder: Path) -> Inbox:
    if not folder.is_dir():
        message = say(
            "{folder} is not a folder. Give the folder that holds the notebooks.", folder=folder
        )
        raise CourseError(message)
    found = Inbox()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_dir() or any(map(_is_litter, name.parts)):
            continue
        if _is_superseded(path):
            found.backups.append(name.as_posix())
        elif _NOTEBOOK.search(path.name):
            found.notebooks.append(name.as_posix())
        elif path.suffix.lower() in _PERHAPS_WORK:
            found.others.append(name.as_posix())
    if not found.notebooks:
        message = say(
            "There is no .ipynb file in {folder} or its subfolders. Unpack any archive first.",
            folder=folder,
        )
        raise CourseError(message)
    return found


def _is_litter(part: str) -> bool:
    return part.startswith(".") or part == "__MACOSX"


def _is_superseded(path: Path) -> bool:
    """A backup that was handed in alone is the student's work."""
    successor = path.with_name(_BACKUP.sub("", path.name))
    return successor != path and successor.exists()


def _first_few(names: list[str]) -> str:
    shown = listed(names[:_MOST_NAMED])
    if len(names) <= _MOST_NAMED:
        return shown
    return say("{files}, ... ({total} in all)", files=shown, total=len(names))
