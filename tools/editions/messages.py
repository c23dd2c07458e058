"""The catalogues of the package's messages: one for each part, compiled into one for gettext."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import Formatter

import polib

from tools import editions
from tools.editions import extraction
from tools.editions.rules import glossary_faults
from wellfed._language import DOMAIN

LOCALE = extraction.PACKAGE / "locale"
_CODE = re.compile(r"`[^`]+`")
_PLAIN_WORDS = re.compile(r"\b[a-z]+ [a-z]+ [a-z]+\b")


def folder_of(language: str) -> Path:
    return LOCALE / language.replace("-", "_") / "LC_MESSAGES"


def compiled_path(language: str) -> Path:
    return folder_of(language) / f"{DOMAIN}.mo"


def stored(language: str, part: str) -> polib.POFile:
    return editions.read_catalogue(folder_of(language) / f"{part}.po", language)


def refreshed(language: str, part: str) -> polib.POFile:
    english = [
        polib.POEntry(
            msgid=message.english, msgid_plural=message.plural, occurrences=[(message.file, "")]
        )
        for message in extraction.messages_of(part)
    ]
    return editions.refreshed(stored(language, part), english)


def faults(language: str, catalogue: polib.POFile) -> Iterator[str]:
    """Name each message whose translation is missing, stale or unfit, or whose English is gone."""
    for entry in catalogue:
        if entry.obsolete:
            yield f"the English of {entry.msgid[:50]!r} is gone: delete its entry"
            continue
        place = f"{entry.occurrences[0][0]}, {entry.msgid[:50]!r}"
        if not entry.translated():
            yield f"{place}: {'stale' if entry.fuzzy else 'missing'}"
            continue
        english = entry.msgid_plural or entry.msgid
        for translation in editions.forms(entry):
            yield from (f"{place}: {fault}" for fault in _unfit(language, english, translation))


def _unfit(language: str, english: str, translation: str) -> Iterator[str]:
    try:
        if placeholders(translation) != placeholders(english):
            yield f"its placeholders must be {', '.join(sorted(placeholders(english))) or 'none'}"
    except ValueError:
        yield "a brace is unmatched: write {{ or }} for one that is no placeholder"
    if lost := set(_CODE.findall(english)) - set(_CODE.findall(translation)):
        yield f"it lacks {', '.join(sorted(lost))}"
    if translation == english and _PLAIN_WORDS.search(_CODE.sub("", english)):
        yield "it is still in English"
    yield from glossary_faults(language, translation, english)


def placeholders(template: str) -> set[str]:
    """Each with its conversion and its format, such as `{name!r}` or `{share:.0%}`."""
    found = set()
    for _, name, style, conversion in Formatter().parse(template):
        if name is not None:
            name += f"!{conversion}" if conversion else ""
            name += f":{style}" if style else ""
            found.add(f"{{{name}}}")
    return found


def merged(language: str) -> tuple[polib.POFile, list[str]]:
    """All the parts as one catalogue, and the messages that two parts translate differently."""
    first: dict[str, tuple[str, polib.POEntry]] = {}
    conflicts = []
    for part in extraction.parts():
        for entry in stored(language, part).translated_entries():
            other_part, other = first.setdefault(entry.msgid, (part, entry))
            if editions.forms(other) != editions.forms(entry):
                conflicts.append(
                    f"{part}.po and {other_part}.po translate {entry.msgid[:50]!r} differently"
                )
    whole = editions.new_catalogue(language)
    whole.extend(entry for _, entry in first.values())
    return whole, conflicts


def refresh(language: str, parts: list[str]) -> list[str]:
    """Make these catalogues follow the source, compile them all, and return what to mend."""
    to_mend: list[str] = []
    for part in parts:
        catalogue = refreshed(language, part)
        if len(catalogue):
            editions.write_catalogue(catalogue, folder_of(language) / f"{part}.po")
        to_mend += faults(language, catalogue)
    whole, conflicts = merged(language)
    editions.write_whole(compiled_path(language), whole.to_binary())
    return to_mend + conflicts
