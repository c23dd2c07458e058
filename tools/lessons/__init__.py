"""The lessons on disk: their sources, their built notebooks, and the cells that they share."""

import re
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from tools.colab import links
from tools.lessons import markup
from wellfed.course._saved import digest, fingerprint

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = ROOT / "notebooks"
SOURCES = NOTEBOOKS / "source"
VARYING = "nbval-ignore-output"
# Progress bars are for people: a stored or a compared output must hold none.
NO_PROGRESS_BARS = {
    "TQDM_DISABLE": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
}


def sources() -> list[Path]:
    return sorted(SOURCES.glob("[0-9][0-9]_*.py"))


def numbered(numbers: list[str]) -> list[Path]:
    """The sources of these lessons, or of all if no number is given."""
    known = {source.name[:2]: source for source in sources()}
    for number in numbers:
        if number.zfill(2) not in known:
            raise LookupError(f"there is no lesson {number}; the lessons are {', '.join(known)}")
    return [known[number.zfill(2)] for number in numbers] or sources()


def notebook_path(source: Path) -> Path:
    return source.parents[1] / f"{source.stem}.ipynb"


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def is_timed(source: Path) -> bool:
    """Whether a lesson has a claim about time, which another job could upset."""
    return any("timing" in tags(cell) for cell in read_source(source).cells)


def paired_code(
    workbook: NotebookNode, book: NotebookNode
) -> list[tuple[NotebookNode, NotebookNode]]:
    """Each code cell after the setup cell, with the book's. A workbook has no claims."""

    def code(notebook: NotebookNode) -> list[NotebookNode]:
        cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        return [cell for cell in cells if {"setup", "claim"}.isdisjoint(tags(cell))]

    return list(zip(code(workbook), code(book), strict=True))


def draws(cell: NotebookNode) -> list[str]:
    """The strings of a source's cell that end up in a picture by way of a variable."""
    return cell.metadata.get("draws", [])


def read_source(source: Path) -> NotebookNode:
    """Return the lesson as its author wrote it, with the shorthands of `markup` unexpanded."""
    notebook = jupytext.read(source, fmt="py:percent")
    asks_for_gpu = notebook.metadata.get("accelerator") == "GPU"
    # No jupytext pairing is kept, or a student's answers would be saved into the source.
    notebook.metadata = nbformat.from_dict(
        {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python", "pygments_lexer": "ipython3"},
            **({"accelerator": "GPU"} if asks_for_gpu else {}),
        }
    )
    notebook.nbformat_minor = 5
    notebook.cells = [part for cell in notebook.cells for part in _split_at_headings(cell)]
    for cell in notebook.cells:
        kept = {"tags": tags(cell), "draws": draws(cell)}
        cell.metadata = nbformat.from_dict({name: kept[name] for name in kept if kept[name]})
        if "setup" in tags(cell):
            cell.metadata["cellView"] = "form"  # Colab's way to fold a cell, and then JupyterLab's.
            cell.metadata["jupyter"] = {"source_hidden": True}
    return notebook


def book_of(source: Path) -> NotebookNode:
    """Return the lesson as the book has it, but for its outputs."""
    notebook = read_source(source)
    for cell in notebook.cells:
        cell.metadata.pop("draws", None)
        if cell.cell_type == "markdown":
            cell.source = markup.expand(cell.source)
    links.stamp(notebook, f"{source.stem}.ipynb", None)
    return notebook


def _split_at_headings(cell: NotebookNode) -> list[NotebookNode]:
    """A heading opens a slide, and a slide can only begin with a cell."""
    if cell.cell_type != "markdown" or tags(cell):
        return [cell]
    parts = re.split(r"\n+(?=##+ )", cell.source)
    return [nbformat.v4.new_markdown_cell(part) for part in parts]


def read_notebook(path: Path) -> NotebookNode:
    return nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)


def was_edited(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        notebook = read_notebook(path)
    except ValueError:
        return True
    return notebook.metadata.get("wellfed", {}).get("fingerprint") != fingerprint(notebook.cells)


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    stubs = [digest(cell.source) for cell in notebook.cells if "exercise" in tags(cell)]
    notebook.metadata["wellfed"] = {"fingerprint": fingerprint(notebook.cells), "stubs": stubs}
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
    nbformat.validate(notebook)
    partial = path.with_suffix(".partial")
    partial.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
    partial.replace(path)
