"""Where the capstone's table comes from, and where its classifier goes."""

import filecmp
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from wellfed._language import say

if TYPE_CHECKING:
    from datasets import Dataset

__all__ = ["check_destination", "keep", "read_table"]

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx", ".xls"}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_MOST_HUB_ROWS = 100_000
_COLAB_DRIVE = Path("/content/drive")


def read_table(source: str, *, text: str = "", label: str = "", encoding: str = "") -> "Dataset":
    """Read a file, or a Hub dataset's `owner/name`, into the columns `text` and `label`.

    The options are those of `wf.read_examples`, as a form holds them: empty means "find it".

    >>> _ = Path("reviews.csv").write_text("text,label\\nIt works well,good\\nIt broke,bad\\n")
    >>> read_table("reviews.csv")[:]
    {'text': ['It works well', 'It broke'], 'label': [1, 0]}
    """
    from wellfed.reading import read_examples

    path = _typed_path(source, "DATA")
    text_column, label_column = _column(text), _column(label)
    if not (path.is_dir() or _is_hub_name(source.strip())):
        codec = encoding.strip() or None
        return read_examples(path, text=text_column, label=label_column, encoding=codec)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "train.parquet")
        _write_training_rows(str(path) if path.is_dir() else source.strip(), file)
        return read_examples(file, text=text_column, label=label_column)


def check_destination(save_to: str) -> None:
    """Raise a `ValueError` unless `save_to` is empty, or names a folder that `keep` can fill.

    >>> check_destination("my-classifier")
    """
    if not save_to.strip():
        return
    folder = _typed_path(save_to, "SAVE_TO")
    _require_mounted_drive(folder)
    folder = folder.resolve()
    try:
        is_taken = folder.is_file() or (folder.is_dir() and any(folder.iterdir()))
        nearest = next((path for path in (folder, *folder.parents) if path.exists()), folder)
        if not is_taken:
            tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        message = say(
            "Nothing can be saved in {folder} ({reason}). Set SAVE_TO to another folder.",
            folder=folder,
            reason=error.strerror,
        )
        raise ValueError(message) from None
    if is_taken:
        message = say(
            "{folder} is already in use, and was left as it is. Set SAVE_TO to a new name, "
            "or delete what is there if you want to replace it.",
            folder=folder,
        )
        raise ValueError(message)


def keep(saved: str | os.PathLike[str], save_to: str) -> None:
    """Copy the folder `saved` to `save_to`, and say what was kept. Nothing is ever replaced.

    >>> keep("scratch", "")
    Nothing was kept, since SAVE_TO is empty. The classifier will be lost when the kernel stops.
    """
    if not save_to.strip():
        message = say(
            "Nothing was kept, since SAVE_TO is empty. "
            "The classifier will be lost when the kernel stops."
        )
        print(message)
        return
    folder = _typed_path(save_to, "SAVE_TO").resolve()
    if _is_copy(folder, of=Path(saved)):
        print(say("This classifier is already saved in {folder}", folder=folder))
        return
    check_destination(save_to)
    folder.mkdir(parents=True, exist_ok=True)
    # A copy that is interrupted, or fills the disk, must not leave half a model behind.
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        copies = [shutil.copyfile(file, Path(partial, file.name)) for file in Path(saved).iterdir()]
        for copy in copies:
            copy.rename(folder / copy.name)
    print(say("Saved the classifier in {folder}", folder=folder))


def _typed_path(typed: str, field: str) -> Path:
    if re.search(r"[\x00-\x1f]", typed):
        message = say(
            "{field} is {typed!r}, in which Python took a backslash for the start of a special "
            "character. Write the path with forward slashes, as in C:/Users/me/reviews.",
            field=field,
            typed=typed,
        )
        raise ValueError(message)
    # Windows' "Copy as path" puts quotes around it.
    return Path(typed.strip().strip('"')).expanduser()


def _column(typed: str) -> str | int | None:
    name = str(typed).strip()
    return int(name) if name.isdecimal() else name or None


def _is_hub_name(source: str) -> bool:
    path = Path(source)
    if not _HUB_NAME.fullmatch(source) or path.exists():
        return False
    return path.suffix.lower() not in _TABLE_SUFFIXES


def _write_training_rows(name: str, file: Path) -> None:
    """Write a dataset's training rows as a table, with class names in place of their ids."""
    from datasets import ClassLabel, load_dataset

    try:
        rows = load_dataset(name, split="train").shuffle(seed=0)
    except (OSError, ValueError, RuntimeError) as error:
        message = say(
            "DATA is {name!r}, which is no file, and could not be loaded as a dataset with a "
            "split called train. Give a file's path with its ending, or check the network and the "
            "dataset's owner/name. The library said: {error}",
            name=name,
            error=error,
        )
        raise ValueError(message) from None
    table = rows.select(range(min(len(rows), _MOST_HUB_ROWS))).to_pandas()
    for column, feature in rows.features.items():
        if isinstance(feature, ClassLabel):
            table[column] = table[column].map(dict(enumerate(feature.names)))
    table.to_parquet(file)


def _require_mounted_drive(folder: Path) -> None:
    """Unmounted, drive/ would be a plain folder on the disk that Colab deletes."""
    for drive in (Path("drive"), _COLAB_DRIVE):
        if folder.is_relative_to(drive) and not os.path.ismount(drive.resolve()):
            message = say(
                "SAVE_TO is {folder}, but Google Drive is not mounted, so the classifier would "
                "not reach it. In Colab, choose Mount Drive in the Files pane, and run this cell "
                "again. On your own computer, choose another folder.",
                folder=folder,
            )
            raise ValueError(message)


def _is_copy(folder: Path, *, of: Path) -> bool:
    names = [file.name for file in of.iterdir()]
    same, _, _ = filecmp.cmpfiles(of, folder, names, shallow=False)
    return same == names
