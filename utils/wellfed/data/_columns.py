"""Find a table's header, and its columns of text and labels."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import mean, mode
from typing import Any

from wellfed.data import _labels

Wanted = dict[str, str | int | None]
HEAD = 100

# For each role, patterns from the surest down. Only the first that any column fits is used.
_NAMES = {
    "text": (
        "text|文本",
        r"(\w+ ){0,2}(text|review|sentence|comment|content|tweet|message|body|feedback)s?"
        r"|description|utterance|\w{0,4}(文本|文字|评论|評論|内容|內容|句子|正文|评语|評語|留言)",
        r"\w{0,4}(评价|評價)",
    ),
    "label": (
        "labels?|标签|標籤|標簽",
        r"(\w+ ){0,2}(label|sentiment|rating|polarity)s?|class|category|target|stars?|score|intent"
        r"|emotion|类别|類別|分类|分類|\w{0,4}(标签|標籤|标注|標註|情感|情绪|情緒|倾向|傾向|极性|極性"
        r"|评分|評分|星级|星級)",
        r"\w{0,4}(评价|評價)",
    ),
}


def _fold(name: str) -> str:
    name = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def matches(row: Sequence[Any], role: str, wanted: str | int | None) -> list[int]:
    """Return the columns that the user means, or whose names suit the role."""
    if isinstance(wanted, int):
        return [wanted] if 0 <= wanted < len(row) else []
    names = {i: name for i, name in enumerate(row) if isinstance(name, str) and name.strip()}
    if wanted is not None:
        same = [i for i, name in names.items() if name == wanted]
        return same or [i for i, name in names.items() if _fold(name) == _fold(wanted)]
    bare = {i: _fold(re.sub(r"[(（].*[)）]", "", name[:60])) for i, name in names.items()}
    fits = ([i for i in bare if re.fullmatch(pattern, bare[i])] for pattern in _NAMES[role])
    return next(filter(None, fits), [])


def filled(row: Sequence[Any]) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in row)


def named_header(rows: Any, wanted: Wanted) -> int | None:
    """Return the first row that names both columns, or the next if it names more of them."""

    def names_both(row: Sequence[Any]) -> bool:
        text, label = (matches(row, role, name) for role, name in wanted.items())
        return bool(text and label) and len({*text, *label}) > 1

    if not all(isinstance(name, int) for name in wanted.values()):
        for at in (at for at, row in enumerate(rows[:HEAD]) if names_both(row)):
            below = rows[min(at + 1, len(rows) - 1)]
            return at + (filled(below) > filled(rows[at]) and names_both(below))
    return None


def first_full_row(rows: Any) -> int:
    """Return where a table with no known names starts, below any title."""
    counts = [filled(row) for row in rows[:HEAD]]
    least = max(2, mode([count for count in counts if count] or [0]) - 1)
    return next((at for at, count in enumerate(counts) if count >= least), 0)


def choose(top: Any, below: Any, wanted: Wanted, notes: list[str]) -> tuple[int, int]:
    """Return the positions of the text and the label, given the table's top row and the rest."""
    listed = ", ".join(repr(str(name)[:30]) for name in top[:20] if filled([name])) or "none"
    found = {role: matches(top, role, name) for role, name in wanted.items()}
    for role, columns in found.items():
        if len(columns) > 1:
            options = ", ".join(f"{top[i]!r} (position {i})" for i in columns)
            raise ValueError(f"the {role} could be {options}. Pass {role}= a name or a position.")
        if not columns and wanted[role] is not None:
            raise ValueError(f"{role}={wanted[role]!r} is not a column. The top row has {listed}.")
    if not all(found.values()) and (guess := _by_content(below[:1000])):
        pairs = zip(found.values(), guess, strict=True)
        if all(columns in ([], [guessed]) for columns, guessed in pairs):
            notes.append(f"Going by their content, it read text={guess[0]}, label={guess[1]}.")
            return guess
    if not all(found.values()) or found["text"] == found["label"]:
        unknown = [role for role in found if not found[role]] or list(found)
        raise ValueError(
            f"it is not plain which column holds the {' and which the '.join(unknown)}. The top "
            f"row has {listed}. Pass {'= and '.join(unknown)}= a name, or a position from 0."
        )
    return found["text"][0], found["label"][0]


def _by_content(rows: Any) -> tuple[int, int] | None:
    """With two columns besides an index, the one that repeats itself holds the labels."""
    columns = {}
    for at, column in enumerate(rows.T):
        cells = [str(cell) for cell in column if filled([cell])]
        is_index = len(set(cells)) == len(cells) and all(map(_labels.is_number, cells))
        if not is_index:
            columns[at] = cells
    if len(columns) != 2:
        return None
    label, text = sorted(columns, key=lambda at: mean(map(len, columns[at])))
    kinds = len(set(map(_labels.key, columns[label])))
    return (text, label) if kinds < len(set(columns[text])) and kinds <= 0.7 * len(rows) else None


def is_example(text: Any, label: Any, labels_below: Any) -> bool:
    """Tell a first example from a header whose names are unknown."""
    if matches([text], "text", None) or _labels.is_number(str(text)):
        return False
    seen = {_labels.key(other) for other in set(map(str, labels_below))}
    return _labels.is_number(str(label)) or _labels.key(str(label)) in seen
