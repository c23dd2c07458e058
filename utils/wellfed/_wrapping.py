"""Fit text to a width. A Chinese character takes two columns, and needs no space to end a line."""

import re
import textwrap
import unicodedata

from wellfed._language import ENGLISH, current

_WIDE = r"\u2e80-\u9fff\uf900-\ufaff\uff01-\uff60"
_OPENING, _CLOSING = "（「『“《", "，。、；：？！）」』”》"
# A number keeps its measure word, and the 第 that makes it an ordinal.
_WORD = rf"(?:第 (?=\d))?[^ {_WIDE}{_OPENING}]+(?:(?<=\d) [\u4e00-\u9fff])?"
# A word or one character, with the spaces before it and the punctuation that must stay with it.
_PIECE = re.compile(rf" *[{_OPENING}]*(?:{_WORD}|[^ ])[{_CLOSING}]*")


def columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def pad(text: str, width: int) -> str:
    return text + " " * (width - columns(text))


def wrap(paragraph: str, width: int, *, break_long_words: bool = False) -> list[str]:
    """Wrap a message. By default a long word stays whole: it may be a path, to be clicked."""
    if current() == ENGLISH:
        return textwrap.wrap(
            paragraph, width, break_on_hyphens=False, break_long_words=break_long_words
        )
    return wrap_by_columns(paragraph, width, break_long_words=break_long_words)


def wrap_by_columns(paragraph: str, width: int, *, break_long_words: bool = False) -> list[str]:
    """Wrap text that may be Chinese, whatever language the package speaks.

    >>> wrap_by_columns("先打乱，再分批：shuffle 在前。", 14)
    ['先打乱，再分', '批：shuffle 在', '前。']
    """
    lines: list[str] = []
    line = ""
    for piece in _PIECE.findall(re.sub(r"[\t\n\r]", " ", paragraph)):
        if line and columns(line + piece) > width:
            lines.append(line)
            line, piece = "", piece.lstrip(" ")
        line += piece
        if break_long_words and len(line) > width:
            starts = range(0, len(line), width)
            *whole, line = (line[start : start + width] for start in starts)
            lines += whole
    return [*lines, line] if line else lines
