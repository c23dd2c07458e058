"""Well Fed: take the course, or teach it."""

import argparse
import io
import sys
from pathlib import Path

from wellfed import __version__
from wellfed._language import ENGLISH, languages, say, speaking
from wellfed.course import _folder
from wellfed.course._errors import CourseError
from wellfed.course._fetch import fetch
from wellfed.course._progress import print_progress
from wellfed.course._reset import reset
from wellfed.course._start import start


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    language = _language_in(argv)
    # A watched script keeps Python's own stdout, unless our words need more.
    keeps_stdout = argv[:1] == ["watch"] and language == ENGLISH
    if isinstance(sys.stdout, io.TextIOWrapper) and not keeps_stdout:
        # A redirected output on Windows may have no Chinese characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with speaking(language):
        _parse_and_run(argv)


def _language_in(argv: list[str]) -> str:
    """The parser's own help is translated, so --lang is read first. The parser reports mistakes."""
    scout = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    scout.add_argument("--lang", nargs="?")
    if argv[:1] == ["watch"]:
        # A --lang after the script's name is the script's.
        scout.add_argument("--steps", nargs="?")
        scout.add_argument("program", nargs=argparse.REMAINDER)
    options, _ = scout.parse_known_args(argv[1:])
    return options.lang if options.lang in languages() else ENGLISH


def _parse_and_run(argv: list[str]) -> None:
    parser = _parser()
    options, for_jupyter = parser.parse_known_args(argv)
    opens_jupyter = options.command in ("start", "present") and not options.no_open
    if for_jupyter and not opens_jupyter:
        parser.error(say("unrecognized arguments: {arguments}", arguments=" ".join(for_jupyter)))
    if options.command == "watch":
        _watch(parser, options)
        return
    try:
        _run(options, for_jupyter)
    except CourseError as error:
        sys.exit(str(error))


def _watch(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    from wellfed.checks.watch._script import run_script

    if not options.program:
        parser.error(say("watch needs a script, as in: wellfed watch train.py --epochs 3"))
    script, *arguments = options.program
    if not Path(script).is_file() or script.endswith(".ipynb"):
        message = say(
            "{script} is not a Python script. Name the file itself, as in: wellfed watch "
            "train.py. In a notebook, write: with wf.watch():",
            script=script,
        )
        parser.error(message)
    if options.steps < 1:
        parser.error(say("--steps takes a number, 1 or more"))
    run_script(script, arguments, options.steps)


def _run(options: argparse.Namespace, for_jupyter: list[str]) -> None:
    match options.command:
        case "start":
            opens = not options.no_open
            start(options.folder, options.lang, opens=opens, jupyter_options=for_jupyter)
        case "progress":
            print_progress(_folder.existing(options.folder), options.lang)
        case "reset":
            reset(options.number, options.folder, options.lang)
        case "present":
            from wellfed.course._present import present

            present(options.number, options.lang or ENGLISH, for_jupyter)
        case "handout":
            from wellfed.course._handout import handout

            handout(options.out, options.lang)
        case "grade":
            from wellfed.course._grade import grade

            grade(options.folder, options.out)
        case "fetch":
            fetch()


def _parser() -> argparse.ArgumentParser:
    description = say("Well Fed: take the course, or teach it.")
    parser = argparse.ArgumentParser(prog="wellfed", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"wellfed {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    to_jupyter = say("Other options, such as --port=8890, go to JupyterLab.")

    def add(name: str, purpose: str, epilog: str | None = None) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name, help=purpose, description=purpose, epilog=epilog, allow_abbrev=False
        )
        command.add_argument("--lang", choices=_folder.languages(), help=say("the edition"))
        return command

    command = add("start", say("lay out the workbooks, and open the last one used"), to_jupyter)
    _add_folder(command)
    command.add_argument("--no-open", action="store_true", help=say("do not start JupyterLab"))

    _add_folder(add("progress", say("list the exercises that you have passed")))

    command = add("reset", say("get a lesson's current version, with your answers carried over"))
    command.add_argument(
        "number", metavar="NN", help=say("a lesson's number, or all the outdated: all")
    )
    _add_folder(command)

    command = add("present", say("open a lesson as live slides, from a copy"), to_jupyter)
    command.add_argument("number", metavar="NN", help=say("a lesson's number"))
    command.set_defaults(no_open=False)

    command = add("handout", say("write the workbooks without their solutions"))
    command.add_argument("out", type=Path, metavar="OUT", help=say("a new or an empty folder"))

    command = add("grade", say("run the answers in a class's notebooks against the checkers"))
    command.add_argument("folder", type=Path, metavar="FOLDER", help=say("the notebooks handed in"))
    command.add_argument(
        "--out", type=Path, metavar="FILE.csv", help=say("where to write the results")
    )

    command = add("watch", say("run a training script unedited, and name the faults in its data"))
    command.usage = "wellfed watch [--steps N] [--lang LANG] SCRIPT [ARG ...]"  # not a message
    command.add_argument(
        "--steps", type=int, default=20, metavar="N", help=say("how many steps get every rule (20)")
    )
    command.add_argument(
        "program",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT",
        help=say("the script and its arguments"),
    )

    add("fetch", say("download the models, so that the course runs offline"))
    return parser


def _add_folder(command: argparse.ArgumentParser) -> None:
    meaning = say(
        "your course folder: by default the current folder if it is one, and otherwise {default}",
        default=_folder.DEFAULT,
    )
    command.add_argument("folder", nargs="?", type=Path, metavar="DIR", help=meaning)


if __name__ == "__main__":
    main()
