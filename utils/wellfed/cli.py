"""The `wellfed` command: lay out the course and open it, or fetch its models."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from wellfed import _hub
from wellfed._paths import COURSE
from wellfed.runtime import setup

_FIRST_LESSON = "00_start_here.ipynb"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="wellfed", description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser(
        "start",
        help="copy the course to a folder, and open it",
        epilog="Other options, such as --port=8890, go to JupyterLab.",
        allow_abbrev=False,
    )
    start.add_argument("folder", nargs="?", default="well-fed", type=Path, metavar="DIR")
    start.add_argument("--lang", choices=_languages(), default="en", help="the edition to open")
    start.add_argument("--no-open", action="store_true", help="do not start JupyterLab")
    commands.add_parser("fetch", help="download the models, so that the course runs offline")
    options, for_jupyter = parser.parse_known_args(argv)
    if for_jupyter and (options.command == "fetch" or options.no_open):
        parser.error(f"unrecognized arguments: {' '.join(for_jupyter)}")
    if options.command == "fetch":
        _fetch()
        return
    folder = options.folder.expanduser().resolve()
    _lay_out(folder)
    if not options.no_open:
        edition = "notebooks" if options.lang == "en" else f"notebooks/{options.lang}"
        _open_lab(folder, f"{edition}/{_FIRST_LESSON}", for_jupyter)


def _languages() -> list[str]:
    editions = (COURSE / "notebooks").glob(f"*/{_FIRST_LESSON}")
    return ["en", *sorted(lesson.parent.name for lesson in editions)]


def _course_files() -> Iterator[Path]:
    for part in ("notebooks", "docs", "data"):
        for path in sorted((COURSE / part).rglob("*")):
            name = path.relative_to(COURSE)
            if path.is_file() and not {"source", ".ipynb_checkpoints"} & set(name.parts):
                yield name


def _lay_out(folder: Path) -> None:
    missing = [name for name in _course_files() if not os.path.lexists(folder / name)]
    try:
        for name in missing:
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            # Half a file under the real name would pass for the student's own at the next start.
            partial = target.with_name(f".{target.name}.wellfed-partial")
            shutil.copyfile(COURSE / name, partial)
            partial.replace(target)
    except OSError as error:
        sys.exit(f"Could not write to {folder}: {error.strerror}. Give another folder as DIR.")
    if folder != COURSE:
        files = "1 file" if len(missing) == 1 else f"{len(missing)} files"
        print(f"Copied {files} to {folder}. No file that was there has changed.")


def _open_lab(folder: Path, lesson: str, options: list[str]) -> None:
    try:
        from jupyterlab.labapp import LabApp
    except ModuleNotFoundError:
        sys.exit(
            f"Install JupyterLab (pip install jupyterlab), or open {folder / lesson} yourself."
        )
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options = ["--allow-root", *options]
    os.chdir(folder)
    LabApp.launch_instance([f"--LabApp.default_url=/lab/tree/{lesson}", *options])


def _fetch() -> None:
    setup()
    from transformers import AutoModel, AutoTokenizer

    for name in _hub.MODELS:
        print(f"Fetching {name}", flush=True)
        try:
            # Loading them fetches exactly the files that a lesson asks for, and proves them whole.
            AutoTokenizer.from_pretrained(name)
            AutoModel.from_pretrained(name)
        except Exception as error:
            sys.exit(
                f"Could not fetch {name}: {error}\n\nCheck the network, and run this again: "
                "finished files are kept. Where huggingface.co is blocked, set HF_ENDPOINT to a "
                "mirror, as docs/troubleshooting.md shows."
            )
    print("The models are cached. The course now runs without a network.")


if __name__ == "__main__":
    main()
