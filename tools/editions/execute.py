"""Run the workbooks as a student does, and compare what an edition shows with the book."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nbformat import NotebookNode

from tools import lessons, testing
from tools.lessons.build import client_for, shown_text
from tools.lessons.workbook import workbook_path

_HAN = re.compile(r"[\u4e00-\u9fff]")
_LIBRARY_ERROR = re.compile(r"(?m)^(Raised \w+):.*$")
# Chinese may spell out a 1 or a 2, as in 第一稿.
_FIGURE = re.compile(r"\d+(?:[.,]\d+)+|\d\d+|[03-9]")
# How the package's verdicts, reports and intended errors open, in English.
_OURS = re.compile(r"(?m)^(Correct\.|Not yet\.|Not attempted\.|(error|warning|ok|checked)  )")


def run_workbook(source: Path, language: str, *, threads: int | None = None) -> NotebookNode:
    path = workbook_path(source, language)
    workbook = lessons.read_notebook(path)
    environment = {**os.environ, **lessons.NO_PROGRESS_BARS}
    if threads:
        environment["OMP_NUM_THREADS"] = str(threads)
    return client_for(workbook).execute(cwd=str(path.parent), env=environment)


def run_edition(language: str) -> dict[Path, NotebookNode]:
    """Run the lessons on every core, and then each one that measures time, alone."""
    workers, threads = testing.workers_and_threads()
    timed = [source for source in lessons.sources() if lessons.is_timed(source)]
    others = [source for source in lessons.sources() if source not in timed]

    def run(source: Path) -> NotebookNode:
        print(f"Running {language}/{source.stem}", flush=True)
        return run_workbook(source, language, threads=None if source in timed else threads)

    with ThreadPoolExecutor(workers) as pool:
        ran = dict(zip(others, pool.map(run, others), strict=True))
    return ran | {source: run(source) for source in timed}


def output_faults(source: Path, language: str, ran: NotebookNode) -> Iterator[str]:
    """Name each output that is noisy, is untranslated, or says something else than the book."""
    book = lessons.read_notebook(lessons.notebook_path(source))
    for cell, stored in lessons.paired_code(ran, book):
        place = f"{language}/{source.stem}, at {cell.source.splitlines()[0]!r}"
        yield from (f"{place}: {fault}" for fault in _faults_of(cell, stored, language))


def _faults_of(cell: NotebookNode, stored: NotebookNode, language: str) -> Iterator[str]:
    for output in cell.outputs:
        if output.get("name") == "stderr":
            yield f"it warns: {output.text}"
    titles = _titles(cell)
    if len(titles) != len(_titles(stored)):
        yield "its pictures are not the book's in number"
    text = shown_text(cell)
    if language.startswith("zh"):
        yield from (f"{title!r} is in English" for title in titles if not _HAN.search(title))
        if found := _OURS.search(text):
            yield f"{found[0]!r} is in English"
    if lessons.VARYING not in lessons.tags(cell):
        yield from _differences(text, shown_text(stored))


def _differences(text: str, in_book: str) -> Iterator[str]:
    """A translated key that misses its value shows as a figure that has changed."""
    is_translated = _HAN.findall(text) != _HAN.findall(in_book)
    text, in_book = (_LIBRARY_ERROR.sub(r"\1", it) for it in (text, in_book))
    if not is_translated and text != in_book:
        yield f"it shows {text!r}, and the book {in_book!r}"
    elif lost := set(_FIGURE.findall(in_book)) - set(_FIGURE.findall(text)):
        yield f"it lacks the book's figures {sorted(lost)}"


def _titles(cell: NotebookNode) -> list[str]:
    shown = [output.get("data", {}) for output in cell.outputs]
    pictures = [data for data in shown if {"image/png", "text/html"} & set(data)]
    return [data["text/plain"].partition("\n")[0] for data in pictures]
