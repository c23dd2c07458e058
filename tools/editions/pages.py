"""The pages of the manual that each edition has in its own language."""

import re
from pathlib import Path

from tools import editions, lessons
from tools.editions import english
from tools.lessons.workbook import TRANSLATED_PAGES

_LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)]+")


def page_path(page: str, language: str) -> Path:
    return lessons.ROOT / "docs" / language / f"{page}.md"


def text_of(page: str, language: str) -> str:
    """The page with the English one's links. A paragraph without a translation stays English."""
    translations = editions.translated(editions.stored(language, page))
    paragraphs = english.paragraphs(page)
    title, *body = (translations.get(text, text) for text in paragraphs)
    notice = editions.shared_words(language)["This page is model-translated."]
    text = "\n\n".join([title, notice, *body]) + "\n"
    for heading in (it for it in paragraphs if it.startswith("#")):
        text = text.replace(_link_to(heading), _link_to(translations.get(heading, heading)))
    return text


def page_of(page: str, language: str) -> str:
    """The page as it lies in docs/LANG, where its links lead to the same edition."""
    return _LINK.sub(lambda link: _moved(link[0], language), text_of(page, language))


def write_page(page: str, language: str) -> None:
    editions.write_whole(page_path(page, language), page_of(page, language).encode())


def _link_to(heading: str) -> str:
    words = re.sub(r"[^\w -]", "", heading.lower()).strip()
    return f"](#{words.replace(' ', '-')})"


def _moved(target: str, language: str) -> str:
    if target.partition(".md")[0] in TRANSLATED_PAGES:
        return target
    return "../" + re.sub(r"notebooks/(?:en/)?(?=\d\d_)", f"notebooks/{language}/", target)
