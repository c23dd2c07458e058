"""Write a built lesson as a student meets it: its text, outputs and pictures, and no solutions."""

import argparse
import base64
import re
import sys
from pathlib import Path

from nbformat import NotebookNode

from tools import editions, lessons
from tools.editions.execute import output_faults, run_workbook


def preview(notebook: NotebookNode, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    parts, pictures = [], 0
    for cell in notebook.cells:
        if {"setup", "solution", "claim"} & set(lessons.tags(cell)):
            continue
        cell.source = re.sub(r'<img alt="([^"]*)"[^>]*>', r"[Diagram: \1]", cell.source)
        parts.append(f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source)
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            parts.append(f"```text\n{output.get('text', data.get('text/plain', '')).rstrip()}\n```")
            if "image/png" in data:
                pictures += 1
                (folder / f"{pictures}.png").write_bytes(base64.b64decode(data["image/png"]))
                parts.append(f"![]({pictures}.png)")
            elif "text/html" in data:
                pictures += 1
                page = f'<meta charset="utf-8">{data["text/html"]}'
                (folder / f"{pictures}.html").write_text(page, encoding="utf-8")
                parts.append(f"[picture]({pictures}.html)")
    text = folder / "lesson.md"
    text.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(prog="python run.py preview", description=__doc__)
    parser.add_argument("number", metavar="NN")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lang", choices=editions.languages(), help="run this edition's workbook")
    options = parser.parse_args()
    built = sorted(lessons.NOTEBOOKS.glob(f"{options.number}_*.ipynb"))
    if not built:
        parser.error(f"lesson {options.number} is not built; see `python run.py build`")
    if options.lang is None:
        print(preview(lessons.read_notebook(built[0]), options.folder))
        return
    (source,) = lessons.numbered([options.number])
    ran = run_workbook(source, options.lang)
    faults = list(output_faults(source, options.lang, ran))
    print(preview(ran, options.folder))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
