"""Execute lessons from notebooks/source, and write the book and the English workbooks."""

import argparse
import copy
import os
import sys
import time
from pathlib import Path

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from tools import lessons
from tools.lessons.workbook import workbook_path, write_workbook

CELL_SECONDS = 10


class BuildError(Exception):
    """A lesson cannot be stored as it is."""


def client_for(notebook: NotebookNode) -> NotebookClient:
    return NotebookClient(
        notebook,
        timeout=300,
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        # pytest does not see the logs that C++ writes, so they must not be stored either.
        extra_arguments=["--IPKernelApp.capture_fd_output=False", "--log-level=ERROR"],
    )


def execute(notebook: NotebookNode, folder: Path) -> float:
    """Fill in the outputs, and return the seconds that one "Run all" took.

    Every cell but a slow one runs twice, as it may in front of a class, and must say the same.
    """
    client = client_for(notebook)
    code = [(i, cell) for i, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    total = 0.0
    with client.setup_kernel(cwd=str(folder), env={**os.environ, **lessons.NO_PROGRESS_BARS}):
        for count, (index, cell) in enumerate(code, start=1):
            start = time.perf_counter()
            client.execute_cell(cell, index)
            seconds = time.perf_counter() - start
            total += seconds
            if "slow" not in lessons.tags(cell):
                if seconds > CELL_SECONDS:
                    print(f"  cell {count} took {seconds:.0f} s, and is not tagged slow")
                again = client.execute_cell(copy.deepcopy(cell), index)
                _require_same(cell, again)
                cell = again  # Later cells see what this run left behind.
            cell.execution_count = count
            for output in cell.outputs:
                if "execution_count" in output:
                    output.execution_count = count
            notebook.cells[index] = cell
    return total


def _require_same(first: NotebookNode, second: NotebookNode) -> None:
    if lessons.VARYING not in lessons.tags(first) and shown_text(first) != shown_text(second):
        raise BuildError(
            "This cell says something else when it runs again. Give it its own seed, and build "
            f"its iterators inside it.\n\n{first.source}\n\n"
            f"First:\n{shown_text(first)}\n\nThen:\n{shown_text(second)}"
        )


def shown_text(cell: NotebookNode) -> str:
    return "".join(
        output.get("text") or output.get("data", {}).get("text/plain", "")
        for output in cell.outputs
    )


def reuse_outputs(notebook: NotebookNode, built: NotebookNode) -> None:
    """Carry the outputs over to a lesson in which only the prose has changed."""
    new, old = ([c for c in n.cells if c.cell_type == "code"] for n in (notebook, built))
    if [cell.source for cell in new] != [cell.source for cell in old]:
        raise BuildError("The code has changed, so the lesson must run. Leave out --prose.")
    for cell, stored in zip(new, old, strict=True):
        cell.outputs, cell.execution_count = stored.outputs, stored.execution_count


def may_overwrite(path: Path) -> bool:
    if not lessons.was_edited(path):
        return True
    question = f"{path.name} has been edited since it was built. Overwrite it? [y/N] "
    return sys.stdin.isatty() and input(question).strip().lower() in ("y", "yes")


def build(source: Path, *, prose_only: bool = False, force: bool = False) -> None:
    target = lessons.notebook_path(source)
    for path in (target, workbook_path(source, "en")):
        if not (force or may_overwrite(path)):
            raise BuildError(
                f"{path.parent.name}/{path.name} has edits, and was left as it is. Move them to "
                f"notebooks/source/{source.name} or to a copy, then build with --force."
            )
    notebook = lessons.book_of(source)
    if prose_only and target.exists():
        reuse_outputs(notebook, lessons.read_notebook(target))
    else:
        print(f"  ran in {execute(notebook, target.parent):.0f} s")
    lessons.write_notebook(notebook, target)
    write_workbook(source, "en", {})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python run.py build", description=__doc__)
    parser.add_argument("numbers", nargs="*", metavar="NN", help="which lessons; all by default")
    parser.add_argument("--prose", action="store_true", help="keep the outputs of unchanged code")
    parser.add_argument("--force", action="store_true", help="overwrite an edited notebook")
    options = parser.parse_args()
    try:
        sources = lessons.numbered(options.numbers)
    except LookupError as error:
        parser.error(str(error))
    for source in sources:
        print(source.stem, flush=True)
        try:
            build(source, prose_only=options.prose, force=options.force)
        except (BuildError, CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            sys.exit(f"Lesson {source.name[:2]} was not stored. {error}")


if __name__ == "__main__":
    main()
