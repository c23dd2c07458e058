"""Turn a file's bytes into text. A wrong encoding often decodes too, so a guess is never silent."""

import re

from charset_normalizer import from_bytes

from wellfed._language import later, say
from wellfed.reading import _quote

_SUPPORTED = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp950", "cp1252"]


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Decode strictly, in the given encoding or else in the likeliest."""
    # Valid UTF-8 needs no guess, and a guess can go wrong on text that is rich in symbols.
    is_utf8 = b"\0" not in data and _is_valid_utf8(data)
    if encoding or is_utf8:
        text = _decode_as(data, encoding or "utf-8")
        if encoding and is_utf8 and not data.isascii() and text != _decode_as(data, "utf-8"):
            message = later(
                "The file looks like UTF-8, which encoding={encoding!r} turns into other text."
            )
            notes.append(say(message, encoding=encoding))
        return text

    # The default of 5 samples often misses the only foreign line of a table.
    guess = from_bytes(data, steps=50, cp_isolation=_SUPPORTED, preemptive_behaviour=False).best()
    if guess is None:
        return _decode_as(data, "utf-8")  # It raises, and names the line.
    text = _decode_as(data, guess.encoding)
    if guess.encoding != "utf_8" and not guess.bom:
        name, line = guess.encoding, _telling_line(text)
        message = later(
            'It guessed encoding="{name}", and read a line as {line}. If that is wrong, save the '
            "file as UTF-8, or pass encoding=."
        )
        notes.append(say(message, name=name, line=line))
    return text


def _is_valid_utf8(data: bytes) -> bool:
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return False
    return True


def _decode_as(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except LookupError:
        message = later('{encoding!r} is not an encoding. Try encoding="utf-8".')
        raise ValueError(say(message, encoding=encoding)) from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        message = later(
            "line {line} is not valid {encoding}. Retype it, save the file as UTF-8, or pass "
            "encoding= the one that it was saved in."
        )
        raise ValueError(say(message, line=line, encoding=encoding)) from None


def _telling_line(text: str) -> str:
    """Quote the first line that is not ASCII, from just before the place where that shows."""
    foreign = re.search(r"[^\x00-\x7f]", text)
    at = foreign.start() if foreign else 0
    before = re.split("[\r\n]", text[max(0, at - 30) : at])[-1]
    after = re.split("[\r\n]", text[at : at + 61])[0]
    return _quote.short(before + after, 60)
