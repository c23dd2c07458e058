"""What a translation must keep of its English, and how it must use its glossary."""

import ast
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from tools.editions import TRANSLATIONS
from tools.lessons.code_words import DRAWN

# A legacy encoding holds one script's characters, so it shows a stray one from the other.
_SCRIPTS = {"zh-CN": "gb2312", "zh-TW": "cp950"}
_HAN = re.compile(r"[\u4e00-\u9fff]")
_FENCE = re.compile(r"(?s)```.*?```")
_INLINE = re.compile(r"``.+?``|`[^`]+`")
_KEPT = {
    "code blocks": _FENCE,
    "links": re.compile(r"\]\([^)]*\)"),
    "headings": re.compile(r"(?m)^#+ "),
    "bold passages": re.compile(r"\*\*"),
    "folds": re.compile(r"</?(?:details|summary)>"),
    "choices": re.compile(r"(?m)^- \[ \] (?=.+\n  \S)"),
    "table rows": re.compile(r"(?m)^\|"),
}


@dataclass(frozen=True)
class Term:
    english: str
    term: str
    introduce: bool
    never: list[str]


@cache
def read_glossary(language: str) -> list[Term]:
    path = TRANSLATIONS / f"{language}.tsv"
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [
            Term(r["english"], r["term"], r["introduce"] == "yes", r["never"].strip("-").split())
            for r in csv.DictReader(file, delimiter="\t")
        ]


def prose_faults(language: str, texts: list[tuple[str, str, str]]) -> Iterator[str]:
    """`texts` holds the place, the English and the translation of a lesson's or a page's prose."""
    glossary = read_glossary(language)
    unmet = [term for term in glossary if term.introduce]
    for place, english, translation in texts:
        faults = [*_lost(english, translation), *wording_faults(language, translation, english)]
        body = re.sub(r"(?m)^#.*|\[[^\]]*\]\([^)]*\)", "", _prose(translation))
        for term in [term for term in unmet if term.term in body]:
            unmet.remove(term)
            gloss = rf"[^（(\n]{{0,6}}[（(][^）)]*{re.escape(term.english)}"
            if not re.match(gloss, body.partition(term.term)[2], re.IGNORECASE):
                faults.append(f"the first {term.term} needs its English: （{term.english}）")
        yield from (f"{place}: {fault}" for fault in faults)


def phrase_faults(language: str, kind: str, english: str, translation: str) -> Iterator[str]:
    """A comment, or words in a picture. A name from the code may stay as it is."""
    yield from glossary_faults(language, translation, english)
    if translation.count("\n") != english.count("\n"):
        yield "it must have as many lines as the English"
    elif kind == DRAWN:
        # The formatter writes single quotes only round a string that holds double ones.
        quote = "'" if '"' in english else '"'
        if _fields(translation, quote) != _fields(english, quote):
            yield f"it must keep what stands in braces, and have no {quote}"


def _fields(words: str, quote: str) -> list[str] | None:
    """The expressions that these words hold as an f-string, or None if they make none."""
    try:
        tree = ast.parse(f"f{quote}{words}{quote}")
    except SyntaxError:
        return None
    return sorted(ast.dump(it) for it in ast.walk(tree) if isinstance(it, ast.FormattedValue))


def glossary_faults(language: str, translation: str, english: str = "") -> Iterator[str]:
    """What the English quotes, such as a Chinese review, is exempt."""
    prose = _prose(translation)
    for term in read_glossary(language):
        for word in term.never:
            if word in prose and word not in english:
                yield f"write {term.term} for {term.english}, not {word}"
    if encoding := _SCRIPTS.get(language):
        characters = set(_HAN.findall(prose)) - set(english)
        if stray := sorted(char for char in characters if not char.encode(encoding, "ignore")):
            yield f"{''.join(stray)} is not in the usual character set of {language}"


def wording_faults(language: str, translation: str, english: str = "") -> Iterator[str]:
    """The glossary's rules, and those of Chinese in Markdown."""
    yield from glossary_faults(language, translation, english)
    if re.search(r"[\u4e00-\u9fff，。；]\n[\u4e00-\u9fff]", _prose(translation)):
        yield "a line break inside a paragraph shows as a space"
    if "**" in re.sub(r"(?s)<code.*?</code>", "", MarkdownIt().render(translation)):
        yield "a ** does not close: put punctuation outside it, or a space after it"


def _lost(english: str, translation: str) -> Iterator[str]:
    if translation == english and _prose(english).strip():
        yield "it is still in English"
    for name, pattern in _KEPT.items():
        if sorted(pattern.findall(english)) != sorted(pattern.findall(translation)):
            yield f"its {name} differ from the English"
    if lost := _inline_code(english) - _inline_code(translation):
        yield f"it lacks {', '.join(sorted(lost))}"


def _inline_code(markdown: str) -> set[str]:
    return {" ".join(code.split()) for code in _INLINE.findall(_FENCE.sub("", markdown))}


def _prose(markdown: str) -> str:
    return _INLINE.sub("`", _FENCE.sub("", markdown))
