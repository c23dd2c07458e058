"""A deck is a notebook whose cells know their slide. deck.js shows it, inside JupyterLab."""

from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4

from wellfed._language import speaking
from wellfed.course import _saved
from wellfed.course._deck._slides import slides_of
from wellfed.course._deck._words import words


def deck_of(workbook: Path) -> NotebookNode:
    lesson = _saved.read(workbook)
    cells = [cell for cell in lesson.cells if not {"setup", "badge"} & set(_saved.tags_of(cell))]
    imports = next(cell for cell in cells if cell["cell_type"] == "code")
    cells.remove(imports)

    deck = v4.new_notebook(metadata={"kernelspec": lesson.content["metadata"]["kernelspec"]})
    deck.metadata.language_info = lesson.content["metadata"]["language_info"]
    deck.metadata.language = workbook.parent.name
    with speaking(workbook.parent.name):
        deck.metadata.words = words()
    deck.cells = [_cell("code", _saved.source_of(imports), slide=None)]
    for number, slide in enumerate(slides_of(cells)):
        deck.cells.append(_cell("heading", slide.heading, slide=number))
        deck.cells += [_cell(part.role, part.text, number, part.step) for part in slide.parts]
        if slide.notes:
            deck.cells.append(_cell("notes", "\n\n".join(slide.notes), slide=number))
    return deck


def _cell(role: str, text: str, slide: int | None, step: int = 0) -> NotebookNode:
    metadata: dict[str, Any] = {"deck": {"role": role, "slide": slide, "step": step}}
    new = v4.new_code_cell if role == "code" else v4.new_markdown_cell
    return new(text.strip(), metadata=metadata)
