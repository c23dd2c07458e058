"""Bring the catalogues up to date with the English, write the editions, and list what to mend."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tools import editions, lessons
from tools.editions import english, extraction, messages, pages, rules
from tools.lessons.build import may_overwrite
from tools.lessons.workbook import TRANSLATED_PAGES, workbook_path, write_workbook


def faults(name: str, language: str) -> Iterator[str]:
    """Name each translation in a catalogue that breaks a rule."""
    prose = []
    for entry in editions.up_to_date(language, name).translated_entries():
        if entry.msgctxt:
            found = rules.phrase_faults(language, entry.msgctxt, entry.msgid, entry.msgstr)
            yield from (f"{editions.place_of(entry)}: {fault}" for fault in found)
        elif name != english.SHARED:
            prose.append((editions.place_of(entry), entry.msgid, entry.msgstr))
    yield from rules.prose_faults(language, prose)


def refresh(language: str, name: str) -> list[str]:
    """Make one catalogue follow the English, and return what to mend in it."""
    catalogue = editions.up_to_date(language, name)
    editions.write_catalogue(catalogue, editions.catalogue_path(language, name))
    return [*editions.gaps(catalogue), *faults(name, language)]


def translate(language: str, sources: list[Path], *, force: bool = False) -> list[str]:
    to_mend = []
    for source in sources:
        to_mend += refresh(language, source.stem)
        if force or may_overwrite(workbook_path(source, language)):
            write_workbook(source, language, editions.translations_of(source, language))
        else:
            to_mend.append(f"{source.stem} has edits, and was left alone; --force overwrites it")
    return to_mend


def translate_others(language: str, names: list[str]) -> list[str]:
    """The catalogues that are no lesson's: the diagrams', the pages' and the package's."""
    to_mend = []
    for name in names:
        if name not in extraction.parts():
            to_mend += refresh(language, name)
        if name in TRANSLATED_PAGES:
            pages.write_page(name, language)
    if parts := [name for name in names if name in extraction.parts()]:
        to_mend += messages.refresh(language, parts)
    return to_mend


def main() -> None:
    others = [english.SHARED, english.FIGURES, *TRANSLATED_PAGES, *extraction.parts()]
    parser = argparse.ArgumentParser(prog="python run.py translate", description=__doc__)
    parser.add_argument("languages", nargs="*", metavar="LANG", help="a new one starts an edition")
    parser.add_argument("--lessons", nargs="+", default=[], metavar="NN", help="only these")
    parser.add_argument(
        "--catalogues", nargs="+", default=[], choices=others, metavar="NAME", help="only these"
    )
    parser.add_argument("--force", action="store_true", help="overwrite edited notebooks")
    options = parser.parse_args()
    for language in options.languages:
        if not re.fullmatch(r"[a-z]{2}-[A-Z]{2}", language):
            parser.error(f"{language!r} is not a language and a region, such as zh-CN or ja-JP")
    try:
        sources = lessons.numbered(options.lessons)
    except LookupError as error:
        parser.error(str(error))
    if options.lessons or options.catalogues:
        others = options.catalogues
        sources = sources if options.lessons else []

    to_mend = [line for name in others for line in extraction.escapes_of(name)]
    for language in options.languages or editions.languages():
        lines = translate_others(language, others)
        lines += translate(language, sources, force=options.force)
        to_mend += [f"{language}: {line}" for line in lines]
    if to_mend:
        advice = "Mend these in translations/ or utils/wellfed/locale/, and run this again."
        sys.exit("\n".join([*to_mend, "", advice]))
    print("The editions are up to date.")


if __name__ == "__main__":
    main()
