"""Build the lessons, the docs and the API reference into a static site."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from tools import editions, lessons
from tools.editions.execute import output_faults, run_edition
from tools.lessons.workbook import workbook_path
from tools.site import staging

SITE = lessons.ROOT / "build/site"


class SiteError(Exception):
    """The site cannot be built as things are."""


def build(site: Path, *, execute: bool = False) -> None:
    """English is at the root, and each other edition is a site of its own, with its own search.

    Every edition shows the book's outputs, unless `execute` runs its workbooks for their own.
    """
    languages = ["en", *editions.languages()]
    if stale := [name for language in languages for name in staging.mismatches(language)]:
        raise SiteError(
            f"These notebooks differ from their source: {', '.join(stale)}. Move any edits to "
            "notebooks/source, then run `python run.py build` and `python run.py translate`."
        )
    ran = [own_outputs(language) if execute and language != "en" else {} for language in languages]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        built = list(pool.map(partial(build_edition, Path(scratch)), languages, ran))
        shutil.rmtree(site, ignore_errors=True)
        for language, pages in zip(languages, built, strict=True):
            shutil.copytree(pages, site if language == "en" else site / language)


def own_outputs(language: str) -> dict[Path, NotebookNode]:
    try:
        ran = run_edition(language)
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        raise SiteError(
            f"The site was not built: a workbook of {language} failed. {error}"
        ) from error
    faults = [fault for source in ran for fault in output_faults(source, language, ran[source])]
    if faults:
        raise SiteError("\n".join([*faults, "The site was not built. Mend these outputs."]))
    return ran


def build_edition(scratch: Path, language: str, ran: dict[Path, NotebookNode]) -> Path:
    """Any warning of Sphinx's, such as a broken link, is an error."""
    source, doctrees, pages = (scratch / language / name for name in ("in", "doctrees", "out"))
    staging.stage(source, language, ran)
    options = ["-W", "-q", "-c", staging.CONFIGURATION, "-d", doctrees, "-t", language]
    # A process each, since Sphinx keeps its language in global state.
    command = [sys.executable, "-m", "sphinx", *map(str, [*options, source, pages])]
    if subprocess.call(command, cwd=lessons.ROOT):
        raise SiteError("The site was not built. Mend the warnings above, and run this again.")
    shutil.copy(pages / "README.html", pages / "index.html")
    (pages / "workbooks").mkdir()
    for lesson in lessons.sources():
        shutil.copy(workbook_path(lesson, language), pages / "workbooks")
    return pages


def main() -> None:
    parser = argparse.ArgumentParser(prog="python run.py site", description=__doc__)
    parser.add_argument(
        "--execute", action="store_true", help="run the translated workbooks, for their own outputs"
    )
    options = parser.parse_args()
    try:
        build(SITE, execute=options.execute)
    except SiteError as error:
        sys.exit(str(error))
    print(f"Open {SITE / 'index.html'}, or copy its folder to any web server.")


if __name__ == "__main__":
    main()
