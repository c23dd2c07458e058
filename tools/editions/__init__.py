"""The gettext catalogues of the translated editions, keyed by their English."""

import difflib
import os
from pathlib import Path

import polib

from tools import lessons
from tools.editions import english
from tools.editions.english import FIGURES, SHARED, SHARED_WORDS

TRANSLATIONS = lessons.ROOT / "translations"


def languages() -> list[str]:
    return sorted(path.parent.name for path in TRANSLATIONS.glob(f"*/{SHARED}.po"))


def catalogue_path(language: str, name: str) -> Path:
    return TRANSLATIONS / language / f"{name}.po"


def new_catalogue(language: str) -> polib.POFile:
    catalogue = polib.POFile(encoding="utf-8", wrapwidth=0)
    catalogue.metadata = {
        "Project-Id-Version": "Well Fed",
        "Language": language.replace("-", "_"),
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
        "Plural-Forms": "nplurals=1; plural=0;",
    }
    return catalogue


def read_catalogue(path: Path, language: str) -> polib.POFile:
    if path.exists():
        return polib.pofile(str(path), encoding="utf-8", wrapwidth=0)
    return new_catalogue(language)


def write_catalogue(catalogue: polib.POFile, path: Path) -> None:
    write_whole(path, str(catalogue).encode())


def write_whole(path: Path, content: bytes) -> None:
    """A running kernel may read the file at any moment."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def stored(language: str, name: str) -> polib.POFile:
    return read_catalogue(catalogue_path(language, name), language)


def translated(catalogue: polib.POFile) -> dict[str, str]:
    """The translations that are up to date, by their English and its context."""
    return {entry.msgid_with_context: entry.msgstr for entry in catalogue.translated_entries()}


def shared_words(language: str) -> dict[str, str]:
    return {text: text for text in SHARED_WORDS} | translated(stored(language, SHARED))


def translations_of(source: Path, language: str) -> dict[str, str]:
    """All that one lesson's workbook needs. English has no catalogue, and needs nothing."""
    own = translated(stored(language, source.stem))
    return shared_words(language) | translated(stored(language, FIGURES)) | own


def forms(entry: polib.POEntry) -> list[str]:
    """An entry's translation, or one for each of the language's plural forms."""
    return list(entry.msgstr_plural.values()) or [entry.msgstr]


def up_to_date(language: str, name: str) -> polib.POFile:
    return refreshed(stored(language, name), english.entries_of(name))


def refreshed(catalogue: polib.POFile, wanted: list[polib.POEntry]) -> polib.POFile:
    """Follow the English. A changed text keeps its nearest old translation, marked fuzzy."""
    old = {entry.msgid_with_context: entry for entry in catalogue if any(forms(entry))}
    keys = {entry.msgid_with_context for entry in wanted}
    orphans = {key: entry for key, entry in old.items() if key not in keys}
    fresh = polib.POFile(encoding="utf-8", wrapwidth=0)
    fresh.header, fresh.metadata = catalogue.header, catalogue.metadata
    for entry in wanted:
        was = old.get(entry.msgid_with_context) or _take_nearest(entry, orphans)
        _carry_over(was, entry)
        fresh.append(entry)
    # gettext's obsolete entries: a translation whose English is gone is kept until deleted by hand.
    for entry in orphans.values():
        entry.obsolete, entry.occurrences = True, []
        fresh.append(entry)
    return fresh


def _take_nearest(entry: polib.POEntry, orphans: dict[str, polib.POEntry]) -> polib.POEntry | None:
    alike = {old.msgid: key for key, old in orphans.items() if old.msgctxt == entry.msgctxt}
    nearest = difflib.get_close_matches(entry.msgid, alike, 1, 0.5)
    return orphans.pop(alike[nearest[0]]) if nearest else None


def _carry_over(was: polib.POEntry | None, entry: polib.POEntry) -> None:
    translations = forms(was) if was else [""]
    if entry.msgid_plural:
        entry.msgstr_plural = dict(enumerate(translations))
    else:
        entry.msgstr = translations[0]
    if was is None:
        return
    entry.tcomment = was.tcomment
    if was.fuzzy or (was.msgid, was.msgid_plural) != (entry.msgid, entry.msgid_plural):
        entry.flags = ["fuzzy"]
        entry.previous_msgid = was.previous_msgid or was.msgid


def gaps(catalogue: polib.POFile) -> list[str]:
    """Name each text whose translation is missing or stale."""
    return [
        f"{place_of(entry)}: {'stale' if entry.msgstr else 'missing'}: {entry.msgid[:50]!r}"
        for entry in catalogue
        if not entry.obsolete and not entry.translated()
    ]


def place_of(entry: polib.POEntry) -> str:
    name, number = entry.occurrences[0]
    unit = "cell" if name[:2].isdigit() else "text"
    return f"{name}, {unit} {number}"
