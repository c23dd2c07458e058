"""A workbook: the lesson with no outputs and no claims, and with its answers folded."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from nbformat import NotebookNode

from tools import lessons
from tools.colab import links
from tools.lessons import code_words, diagram_words, markup

ANSWER_SUMMARY = "Answer (choose and run the cell first)"
# The pages of docs/ that each edition has in docs/LANG.
TRANSLATED_PAGES = ("troubleshooting", "teaching")


def workbook_path(source: Path, language: str) -> Path:
    return source.parents[1] / language / f"{source.stem}.ipynb"


def workbook_of(source: Path, language: str, translations: Mapping[str, str]) -> NotebookNode:
    """A cell without a current translation stays in English."""
    notebook = lessons.read_source(source)
    notebook.cells = [cell for cell in notebook.cells if "claim" not in lessons.tags(cell)]
    summary = translations.get(ANSWER_SUMMARY, ANSWER_SUMMARY)
    for cell in notebook.cells:
        draws = cell.metadata.pop("draws", [])
        if cell.cell_type == "markdown":
            # A workbook lies one folder deeper than the book.
            cell.source = _prose(cell.source, language, translations).replace("](../", "](../../")
        elif language != "en":
            code = code_words.translate(cell.source, draws, translations)
            cell.source = code_words.with_language(code, language)
        if "answer" in lessons.tags(cell):
            cell.source = markup.fold(f"<b>{summary}</b>", cell.source)
    links.stamp(notebook, f"{source.stem}.ipynb", language)
    return notebook


def _prose(english: str, language: str, translations: Mapping[str, str]) -> str:
    if language == "en":
        return markup.expand(english)
    prose = code_words.translate_solutions(translations.get(english, english), translations)
    for page in TRANSLATED_PAGES:
        prose = prose.replace(f"](../docs/{page}.md", f"](../docs/{language}/{page}.md")
    redraw = partial(diagram_words.translate, language=language, translations=translations)
    return markup.expand(prose, redraw)


def write_workbook(source: Path, language: str, translations: Mapping[str, str]) -> None:
    path = workbook_path(source, language)
    path.parent.mkdir(exist_ok=True)
    lessons.write_notebook(workbook_of(source, language, translations), path)
