"""A Sphinx extension that lists the error messages which the pages explain, for search.js."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes

# On these pages, a table's first column quotes messages or finding codes.
WITH_CURES = re.compile(r"docs/(troubleshooting|checks|check-inputs|audit)|notebooks/14_.*")
RAISED = re.compile(r"(?m)^(?:\S+ )?(\w*(?:Error|Exception): .+)")


def _quoted(page: str, doctree: nodes.document) -> Iterator[tuple[nodes.Element, str, str]]:
    """Each message, with its place, and the words to show under the search result."""
    for row in doctree.findall(nodes.row) if WITH_CURES.fullmatch(page) else ():
        first, *others = row.children
        for message in first.findall(nodes.literal):
            yield row, message.astext(), " ".join(cell.astext() for cell in others)
    for block in doctree.findall(nodes.literal_block):
        for error in RAISED.findall(block.astext()):
            yield block, error, error


def _write_messages(app: Any, error: Exception | None) -> None:
    known = []
    for page in sorted(app.env.found_docs) if error is None else ():
        for place, message, cure in _quoted(page, app.env.get_doctree(page)):
            while not isinstance(place, nodes.section):
                place = place.parent
            title = f"{app.env.titles[page].astext()} > {place[0].astext()}"
            anchor = f"#{place['ids'][0]}"
            known.append(
                {"page": page, "title": title, "anchor": anchor, "message": message, "cure": cure}
            )
    script = f"const KNOWN_MESSAGES = {json.dumps(known)};\n"
    Path(app.outdir, "_static/messages.js").write_text(script, encoding="utf-8")


def setup(app: Any) -> None:
    app.connect("build-finished", _write_messages)
