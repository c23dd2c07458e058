"""The two shorthands of a lesson's Markdown: a prediction's choices, and a diagram."""

import base64
import html
import re
import textwrap
from collections.abc import Callable
from pathlib import Path

from markdown_it import MarkdownIt

FIGURES = Path(__file__).resolve().parents[2] / "notebooks/figures"
CHOICE = re.compile(r"(?m)^- \[ \] (?P<choice>.+)(?P<reason>(?:\n  .+)+)")
DIAGRAM = re.compile(r"!\[(?P<alt>[^\]]+)\]\(figures/(?P<file>\w+\.svg)(?:#(?P<marks>[\w,]+))?\)")


def expand(markdown: str, redraw: Callable[[str, str], str] | None = None) -> str:
    """Write the shorthands out in the HTML that JupyterLab, Colab and the site all keep.

    `redraw` takes a diagram's name and its SVG, and returns the SVG in another language.
    """
    letters = iter("ABCDEFGH")
    markdown = CHOICE.sub(lambda found: _choice(next(letters), found), markdown)
    return DIAGRAM.sub(lambda found: _diagram(found, redraw), markdown)


def fold(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _choice(letter: str, found: re.Match[str]) -> str:
    # Markdown is not rendered inside <summary>.
    choice = MarkdownIt("commonmark", {"html": False}).renderInline(found["choice"])
    reason = textwrap.dedent(found["reason"]).strip()
    return fold(f"<b>{letter}.</b> {choice}", reason)


def _diagram(found: re.Match[str], redraw: Callable[[str, str], str] | None) -> str:
    """A notebook travels alone, to Colab or by mail, so it carries its diagrams inside."""
    drawing = (FIGURES / found["file"]).read_text(encoding="utf-8")
    for mark in found["marks"].split(",") if found["marks"] else []:
        if f'id="{mark}"' not in drawing:
            raise ValueError(f"{found['file']} has no part with the id {mark!r} to mark.")
        drawing = drawing.replace(f'id="{mark}"', f'id="{mark}" class="here"')
    if redraw:
        drawing = redraw(found["file"], drawing)
    encoded = base64.b64encode(drawing.encode()).decode("ascii")
    alt = html.escape(" ".join(found["alt"].split()))
    return f'<img alt="{alt}" src="data:image/svg+xml;base64,{encoded}">'
