"""The English that each catalogue in translations/ must hold, with the place where it stands."""

import re
from collections.abc import Iterable, Iterator

import polib
from nbformat import NotebookNode

from tools import lessons
from tools.lessons import code_words, diagram_words, markup
from tools.lessons.workbook import ANSWER_SUMMARY, TRANSLATED_PAGES

# The catalogue of the words that the build adds to the workbooks and the site.
SHARED = "workbook"
SHARED_WORDS = (
    ANSWER_SUMMARY,
    "English",  # A translation gives the name of its own language.
    "Lessons",
    "Manual",
    "Download the workbook",
    "Show the output",
    "Hide the output",
    "This page is model-translated.",
)
FIGURES = "figures"

# A context or None, the English, and its place: a name and a number.
_Text = tuple[str | None, str, tuple[str, int]]


def catalogue_names() -> list[str]:
    return [SHARED, FIGURES, *TRANSLATED_PAGES, *(source.stem for source in lessons.sources())]


def entries_of(name: str) -> list[polib.POEntry]:
    if name == SHARED:
        return _entries(_shared())
    if name == FIGURES:
        return _entries(_figures())
    if name in TRANSLATED_PAGES:
        return _entries((None, text, (name, n)) for n, text in enumerate(paragraphs(name), 1))
    return _entries(_lesson(name))


def numbered_cells(notebook: NotebookNode) -> Iterator[tuple[int, NotebookNode]]:
    """Number the cells from 1, without the badge, so that publishing moves no number."""
    return enumerate((cell for cell in notebook.cells if "badge" not in lessons.tags(cell)), 1)


def prose_cells(notebook: NotebookNode) -> Iterator[tuple[int, NotebookNode]]:
    return ((n, cell) for n, cell in numbered_cells(notebook) if cell.cell_type == "markdown")


def paragraphs(page: str) -> list[str]:
    """Split a page of the manual at its blank lines, but for those inside a code block."""
    text = (lessons.ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    return [block.strip("\n") for block in re.findall(r"(?:```(?s:.*?)```\n|.+\n)+", text)]


def _entries(texts: Iterable[_Text]) -> list[polib.POEntry]:
    entries: dict[tuple[str | None, str], polib.POEntry] = {}
    for context, text, (name, number) in texts:
        entry = entries.setdefault((context, text), polib.POEntry(msgid=text, msgctxt=context))
        if (name, str(number)) not in entry.occurrences:
            entry.occurrences.append((name, str(number)))
    return list(entries.values())


def _shared() -> Iterator[_Text]:
    cells = lessons.read_source(lessons.sources()[0]).cells
    setup = next(cell for cell in cells if "setup" in lessons.tags(cell))
    texts = [*((None, text) for text in SHARED_WORDS), *code_words.words(setup.source)]
    for number, (context, text) in enumerate(texts, 1):
        yield context, text, (SHARED, number)


def _figures() -> Iterator[_Text]:
    for path in sorted(markup.FIGURES.glob("*.svg")):
        for number, text in enumerate(diagram_words.words(path.read_text(encoding="utf-8")), 1):
            yield path.name, text, (path.name, number)


def _lesson(name: str) -> Iterator[_Text]:
    for number, cell in numbered_cells(lessons.read_source(lessons.SOURCES / f"{name}.py")):
        if cell.cell_type == "markdown":
            yield None, cell.source, (name, number)
            words = code_words.solution_words(cell.source)
        elif {"setup", "claim"}.isdisjoint(lessons.tags(cell)):
            words = code_words.words(cell.source, lessons.draws(cell))
        else:
            continue
        yield from ((kind, text, (name, number)) for kind, text in words)
