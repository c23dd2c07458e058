"""The words in a diagram. The reader's browser draws them, as it does the lesson's prose."""

import html
import re
from collections.abc import Iterator, Mapping

from tools.lessons.code_words import key

_TEXT = re.compile(r"(?P<tag><text\b[^>]*>)(?P<words>[^<]*[A-Za-z]{2}[^<]*)(?=</text>)")


def words(drawing: str) -> Iterator[str]:
    return (html.unescape(found["words"]) for found in _TEXT.finditer(drawing))


def translate(name: str, drawing: str, language: str, translations: Mapping[str, str]) -> str:
    def translate_text(found: re.Match[str]) -> str:
        english = html.unescape(found["words"])
        translation = translations.get(key(name, english), english)
        return found["tag"] + html.escape(translation, quote=False)

    # The language chooses between the two scripts' shapes of a character.
    drawing = drawing.replace("<svg ", f'<svg xml:lang="{language}" ', 1)
    return _TEXT.sub(translate_text, drawing)
