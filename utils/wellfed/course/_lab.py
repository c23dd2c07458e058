"""Start JupyterLab on one notebook."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

from wellfed._language import ENGLISH, say, speaking
from wellfed.course._errors import CourseError


def jupyterlab() -> ModuleType:
    try:
        return import_module("jupyterlab.labapp")
    except ModuleNotFoundError as error:
        message = say(
            "Install JupyterLab (pip install jupyterlab), and run this again. "
            "`wellfed start --no-open` lays out the workbooks without it."
        )
        raise CourseError(message) from error


def open_lab(folder: Path, lesson: Path, options: list[str]) -> None:
    application = jupyterlab().LabApp
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options = ["--allow-root", *options]
    os.chdir(folder)
    page = f"/lab/tree/{lesson.relative_to(folder).as_posix()}"
    # Every kernel inherits JupyterLab's environment, and an English workbook names no language.
    with speaking(ENGLISH):
        application.launch_instance([f"--LabApp.default_url={page}", *options])
