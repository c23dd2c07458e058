"""Find a table's header, and its columns of text and labels."""

import re
import unicodedata
from collections import defaultdict
from statistics import fmean, mode

from wellfed._language import later, say
from wellfed.reading import _labels, _quote
from wellfed.reading._table import Row, Table, as_text

Wanted = dict[str, str | int | None]
HEAD = 100  # The rows in which a header is sought,
HEAD_CELLS = 100_000  # or fewer, once they hold this many cells.
SAMPLE = 1000  # The rows by which a column's content is judged.

# For each role, patterns from the surest down. Only the first that any column fits is used.
_NAMES = {  # not a message
    "text": (
        "text|文本",
        r"(?!label )(\w+ ){0,2}(text|review|sentence|comment|content|tweet|message|body|feedback)s?"
        r"|text a|phrase|description|utterance"
        r"|\w{0,4}(文本|文字|评论|評論|内容|內容|句子|正文|评语|評語|留言)",
        r"\w{0,4}(评价|評價)",
    ),
    "label": (
        "labels?|标签|標籤|標簽",
        r"(\w+ ){0,2}(label|sentiment|rating|polarity)s?|class|category|target|stars?|score|intent"
        r"|emotion|类别|類別|分类|分類|\w{0,4}(标签|標籤|标注|標註|情感|情绪|情緒|倾向|傾向|极性|極性"
        r"|评分|評分|星级|星級)",
        r"\w{0,4}(评价|評價)(类型|類型|等级|等級|结果|結果)?",
    ),
}
_PATTERNS = {role: [re.compile(pattern) for pattern in _NAMES[role]] for role in _NAMES}
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W_]+")
_ASIDE = re.compile("[(（].*[)）]")
# Two Chinese characters count as a word.
_WORD_START = re.compile(r"[一-鿿]{2}|(?<!\S)[^\W\d_一-鿿]")
_LETTERS = re.compile(r"[^\W\d_]{2}|[一-鿿]")


def _fold(name: str) -> str:
    """Turn "ReviewText" and "review_text" into "review text"."""
    name = unicodedata.normalize("NFKC", name[: _labels.LONGEST_NAME])
    name = _CAMEL_HUMP.sub(" ", name)
    return " ".join(_WORD.findall(name.casefold()))


def matches(row: Row, role: str, wanted: str | int | None = None) -> list[int]:
    """Return the columns that the user means, or whose names suit the role."""
    if isinstance(wanted, int):
        return [wanted]
    names = {at: name for at, name in row.items() if isinstance(name, str)}
    if wanted is not None:
        same = [at for at, name in names.items() if name == wanted]
        folded = _fold(wanted)
        return same or [at for at, name in names.items() if _fold(name) == folded]
    bare = {at: _fold(_ASIDE.sub("", name[:60])) for at, name in names.items()}
    for pattern in _PATTERNS[role]:
        if fitting := [at for at, name in bare.items() if pattern.fullmatch(name)]:
            return fitting
    return []


def named_pair(row: Row, wanted: Wanted) -> tuple[int, int] | None:
    """Return the columns of text and labels, if this row names both."""
    text = matches(row, "text", wanted["text"])
    label = matches(row, "label", wanted["label"]) if text else []
    if label and len({*text, *label}) > 1:
        return text[0], label[0]
    return None


def named_header(rows: list[Row], wanted: Wanted) -> int | None:
    """Return the first row that names both columns, or the next if it names more of them."""
    if all(isinstance(name, int) for name in wanted.values()):
        return None
    cells_seen = 0
    for at, row in enumerate(rows[:HEAD]):
        pair = named_pair(row, wanted)
        if pair and (wanted["label"] is not None or not _has_a_class(row, rows[:HEAD], *pair)):
            below = rows[at + 1] if at + 1 < len(rows) else {}
            return at + 1 if len(below) > len(row) and named_pair(below, wanted) else at
        cells_seen += len(row)
        if cells_seen > HEAD_CELLS:
            break
    return None


def _has_a_class(row: Row, rows: list[Row], text: int, label: int) -> bool:
    """An example can read like a header, but then other texts have its label too."""
    alike = [other for other in rows if as_text(other.get(label, "")) == row[label]]
    return len({as_text(other.get(text, "")) for other in alike}) > 2


def first_full_row(rows: list[Row]) -> int:
    """Return where a table with no known names starts, below any title."""
    counts = [len(row) for row in rows[:HEAD]]
    least = max(2, mode(counts) - 1)
    return next((at for at, count in enumerate(counts) if count >= least), 0)


def choose(table: Table, top: int, wanted: Wanted, notes: list[str]) -> tuple[int, int]:
    """Return the positions of the text and the label, given the table's top row."""
    names = table.rows[top]
    sample = table.rows[top + 1 : top + 1 + SAMPLE]
    text = _one_column(table, names, "text", wanted["text"])
    label = _one_column(table, names, "label", wanted["label"])
    if text is not None and label is not None and text != label:
        if wanted["text"] is None:
            _require_likely_text(names, sample, text, label)
        return text, label

    guess = _by_content(sample) if text is None or label is None else None
    if guess is None or text not in (None, guess[0]) or label not in (None, guess[1]):
        raise ValueError(_why_not_plain(names, text, label))
    text, label = guess
    text_name, label_name = _name(names, text), _name(names, label)
    message = later(
        "Going by their content, it read text={text}, label={label}: the texts from the column "
        "that starts with {text_name}, and the labels from the one that starts with {label_name}."
    )
    notes.append(say(message, text=text, label=label, text_name=text_name, label_name=label_name))
    return guess


def _name(names: Row, column: int) -> str:
    return _quote.short(as_text(names.get(column, "")))


def _name_and_position(names: Row, column: int) -> str:
    return say("{name} (position {position})", name=_name(names, column), position=column)


def _listed(names: Row) -> str:
    return _quote.some([_name(names, at) for at in names], 20) or "''"


def _one_column(table: Table, names: Row, role: str, wanted: str | int | None) -> int | None:
    columns = [at for at in matches(names, role, wanted) if 0 <= at < table.width]
    if len(columns) > 1:
        options = _quote.some([_name_and_position(names, at) for at in columns])
        message = later(
            "the column for {role}= could be {options}. Pass {role}= a name or a position."
        )
        raise ValueError(say(message, role=role, options=options))
    if not columns and wanted is not None:
        message = later("{role}={wanted!r} is not a column. The top row has {names}.")
        raise ValueError(say(message, role=role, wanted=wanted, names=_listed(names)))
    return columns[0] if columns else None


def _why_not_plain(names: Row, text: int | None, label: int | None) -> str:
    top_row = _listed(names)
    if len(names) == 1 and re.search(r"\w([,;]|\\t) ?\w", top_row):
        message = later(
            "each row is a single cell, such as {names}. Give the labels a column of their own. "
            "If they are in that cell, split it with a spreadsheet's Text to Columns."
        )
    elif text is None and label is not None:
        message = later(
            "it is not plain which column holds the text. The top row has {names}. "
            "Pass text= a name, or a position from 0."
        )
    elif label is None and text is not None:
        message = later(
            "it is not plain which column holds the label. The top row has {names}. "
            "Pass label= a name, or a position from 0."
        )
    else:
        message = later(
            "it is not plain which column holds the text and which the label. The top row has "
            "{names}. Pass text= and label= a name, or a position from 0."
        )
    return say(message, names=top_row)


def _by_column(rows: list[Row]) -> dict[int, list[object]]:
    columns = defaultdict(list)
    for row in rows:
        for at, cell in row.items():
            columns[at].append(cell)
    return dict(sorted(columns.items()))


def _require_likely_text(names: Row, rows: list[Row], text: int, label: int) -> None:
    """A name can mislead: "Comments" may hold a count, while the sentences are elsewhere."""
    if any(_is_sentence(row.get(text)) for row in rows):
        return
    is_called_text = _PATTERNS["text"][0].fullmatch(_fold(names[text]))
    for at, cells in _by_column(rows).items():
        if is_called_text and at != label:
            continue
        sentences = set(filter(_is_sentence, cells))
        if len(sentences) > max(2, 0.7 * len(cells)):
            chosen, other = _name(names, text), _name(names, at)
            message = later(
                "the column {chosen} holds no sentences, and {other} (position {position}) does. "
                "Pass text= and label= a name or a position."
            )
            raise ValueError(say(message, chosen=chosen, other=other, position=at))


def _is_sentence(cell: object) -> bool:
    return isinstance(cell, str) and len(_WORD_START.findall(cell[:200])) >= 3


def _by_content(rows: list[Row]) -> tuple[int, int] | None:
    """With two columns besides an index, the one that repeats itself holds the labels."""
    columns = {}
    for at, column in _by_column(rows).items():
        cells = [as_text(cell) for cell in column]
        is_index = len(set(cells)) == len(cells) and all(map(_labels.is_number, cells))
        if not is_index:
            columns[at] = cells
        if len(columns) > 2:
            return None
    if len(columns) < 2:
        return None
    label, text = sorted(columns, key=lambda at: fmean(map(len, columns[at])))
    if not any(map(_LETTERS.search, columns[text])):
        return None  # Dates, times and amounts are not texts.
    classes = {_labels.key(cell) for cell in columns[label]}
    if len(classes) < len(set(columns[text])) and len(classes) <= 0.7 * len(rows):
        return text, label
    return None


def is_example(table: Table, top: int, text: int, label: int) -> bool:
    """Tell a first example from a header whose names are unknown."""
    first_text = as_text(table.rows[top].get(text, ""))
    first_label = as_text(table.rows[top].get(label, ""))
    if matches({text: first_text}, "text") or _labels.is_number(first_text):
        return False
    if _labels.is_number(first_label):
        return True
    below = {as_text(row.get(label, "")) for row in table.rows[top + 1 :]}
    return _labels.key(first_label) in map(_labels.key, below)
