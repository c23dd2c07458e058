"""`wellfed present`: a lesson as live slides, in a JupyterLab and a folder of its own."""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from wellfed._language import say
from wellfed.course import _deck, _folder
from wellfed.course._lab import jupyterlab, open_lab
from wellfed.course._text import print_wrapped

_ASSETS = Path(_deck.__file__).parent
_SETTINGS = {
    # The script shows and hides the cells, so all of them must be on the page.
    "notebook-extension/tracker": {"windowingMode": "none", "codeCellConfig": {"lineWrap": True}},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


def present(number: str, language: str, jupyter_options: list[str]) -> None:
    workbook = _folder.workbook(number, language)
    with TemporaryDirectory(prefix="wellfed-deck-", ignore_cleanup_errors=True) as scratch:
        home = Path(scratch)
        copy = home / "deck" / workbook.name
        _folder.write_notebook(copy, _deck.deck_of(workbook))
        advice = say(
            "In the slides, Space goes on, M opens the menu, and N opens your notes. "
            "Press Ctrl+C twice here to stop. The slides are a copy, and your edits are not kept."
        )
        print_wrapped(advice)
        with chdir(copy.parent):
            open_lab(copy.parent, copy, [*_lab_options(home), *jupyter_options])


def _lab_options(home: Path) -> list[str]:
    """The presenter's own JupyterLab keeps its settings and its open tabs."""
    for name, settings in _SETTINGS.items():
        path = home / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        _folder.write_whole(path, json.dumps(settings).encode())
    _write_page(home / "templates")
    return [
        f"--LabApp.templates_dir={home / 'templates'}",
        f"--LabApp.user_settings_dir={home / 'settings'}",
        f"--LabApp.workspaces_dir={home / 'workspaces'}",
        "--LabApp.expose_app_in_browser=True",
    ]


def _write_page(templates: Path) -> None:
    """JupyterLab's own page, with the deck's style and script added."""
    original = Path(jupyterlab().get_app_dir()) / "static/index.html"
    deck = '{% include "deck.html" %}'
    page = original.read_text(encoding="utf-8").replace("</body>", f"{deck}</body>")
    _folder.write_whole(templates / "index.html", page.encode())
    for asset in _ASSETS.glob("deck.*"):
        shutil.copy(asset, templates)
