"""Lay out one edition's pages for Sphinx. All editions use the same names, so pages pair up."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode

from tools import editions, lessons
from tools.editions import pages
from tools.lessons.workbook import TRANSLATED_PAGES, workbook_of, workbook_path
from wellfed.course import _links

CONFIGURATION = Path(__file__).with_name("config")
# Laid out as in the repository, so that the same relative links work in both.
FOLDERS = ("docs", "data", "tools", "utils", "translations", "notebooks/source")


def mismatches(language: str) -> list[str]:
    """Name each notebook that someone has edited, or that is older than its source."""
    stale = []
    for source in lessons.sources():
        translations = editions.translations_of(source, language)
        expected = {workbook_path(source, language): workbook_of(source, language, translations)}
        if language == "en":
            expected[lessons.notebook_path(source)] = lessons.book_of(source)
        for path, notebook in expected.items():
            try:
                matches = _typed(lessons.read_notebook(path)) == _typed(notebook)
            except (OSError, ValueError):
                matches = False
            if not matches:
                stale.append(path.relative_to(source.parents[2]).as_posix())
    return stale


def _typed(notebook: NotebookNode) -> list[tuple[str, str]]:
    return [(cell.cell_type, cell.source) for cell in notebook.cells]


def stage(folder: Path, language: str, ran: Mapping[Path, NotebookNode]) -> None:
    """`ran` holds the workbooks that have outputs of their own. The others take the book's."""
    unwanted = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints", "config")
    for name in FOLDERS:
        shutil.copytree(lessons.ROOT / name, folder / name, ignore=unwanted)
    shutil.copy(lessons.ROOT / "LICENSE", folder)
    for source in lessons.sources():
        page = page_of(source, language, ran.get(source))
        lessons.write_notebook(page, folder / f"notebooks/{source.stem}.ipynb")
    for edition in editions.languages():
        shutil.rmtree(folder / "docs" / edition)
    for name in TRANSLATED_PAGES if language != "en" else ():
        (folder / f"docs/{name}.md").write_text(pages.text_of(name, language), encoding="utf-8")

    words = editions.shared_words(language)
    manual = ["docs/*", "data/README"]
    if language == "en":
        shutil.copy(CONFIGURATION / "api.rst", folder)
        manual.append("api")
    else:
        manual = [*(f"docs/{name}" for name in TRANSLATED_PAGES), *manual]
    parts = [
        _front_page(language),
        _contents(words["Lessons"], ["notebooks/[0-9]*"]),
        _contents(words["Manual"], manual),
    ]
    (folder / "README.md").write_text("\n".join(parts), encoding="utf-8")


def page_of(source: Path, language: str, ran: NotebookNode | None) -> NotebookNode:
    """The workbook with its outputs. That of a prediction is folded, like its answer."""
    page = lessons.read_notebook(workbook_path(source, language))
    ran = ran or lessons.read_notebook(lessons.notebook_path(source))
    for cell, stored in lessons.paired_code(page, ran):
        cell.outputs = stored.outputs
        for output in cell.outputs:
            if "image/png" in output.get("data", ()):
                cell.metadata["mystnb"] = {"image": {"alt": output.data["text/plain"]}}

    url = _links.published_at("".join(cell.source for cell in page.cells))
    page.cells = [cell for cell in page.cells if "setup" not in lessons.tags(cell)]
    for cell, following in zip(page.cells, [*page.cells[1:], None], strict=True):
        if cell.cell_type == "markdown":
            cell.source = _links.relative(cell.source, url).replace("](../../", "](../")
            cell.source = cell.source.replace(f"](../docs/{language}/", "](../docs/")
        elif following and "answer" in lessons.tags(following):
            cell.metadata["tags"] = [*lessons.tags(cell), "hide-output"]
    return page


def _front_page(language: str) -> str:
    folder = lessons.ROOT if language == "en" else lessons.NOTEBOOKS / language
    text = (folder / "README.md").read_text(encoding="utf-8")
    # Every page has a switch of its own, in place of the line that links to the other editions.
    text = re.sub(r"(?m)^\[.*\]\([\w./-]*README\.md\) · .*\n", "", text)
    text = re.sub(r"\]\((?:notebooks/en/)?(?=\d\d_)", "](notebooks/", text)
    return text.replace("](../../", "](").replace(f"](docs/{language}/", "](docs/")


def _contents(caption: str, patterns: list[str]) -> str:
    options = [":hidden:", ":glob:", f":caption: {caption}"]
    return "\n".join(["```{toctree}", *options, "", *patterns, "```", ""])
