"""One picture for each setting, with buttons to switch between them."""

import base64
from collections.abc import Mapping
from html import escape
from typing import Any

from wellfed._language import listed, say
from wellfed.show._picture import BLUE, Picture

_MOST_FRAMES = 12
# Radio buttons and CSS need no script, kernel or network. Where a viewer strips the style, as
# JupyterLab does from a notebook that it does not trust, every frame shows under its label.
_STYLE = f"""<style>
.wf-explore {{ display: flex; flex-wrap: wrap; gap: 0.4em; position: relative }}
.wf-explore > label {{ display: contents }}
.wf-explore > label > input {{ position: absolute; top: 0; opacity: 0; pointer-events: none }}
.wf-explore .wf-button {{
  padding: 0.25em 0.8em; border: 2px solid {BLUE}; border-radius: 1em; cursor: pointer;
}}
.wf-explore input:checked ~ .wf-button {{ background: {BLUE}; color: white }}
.wf-explore input:focus-visible ~ .wf-button {{ outline: 2px solid; outline-offset: 2px }}
.wf-explore .wf-frame {{ display: none; order: 1; width: 100% }}
.wf-explore input:checked ~ .wf-frame {{ display: block }}
.wf-explore .wf-frame img {{ max-width: 100% }}
</style>"""


def explore(pictures: Mapping[Any, Picture]) -> Picture:
    """Show the first picture, and a button for each. Draw them on the same scale.

    >>> from wellfed import show
    >>> batches = {size: [list(range(size))] for size in (2, 3)}
    >>> frames = {
    ...     f"batch({size})": show.tiles({"first": batch}, title=f"A batch of {size}")
    ...     for size, batch in batches.items()
    ... }
    >>> print(explore(frames))
    Choose one: batch(2), batch(3)
    [batch(2)] A batch of 2
    ...
    """
    _require_frames(pictures)
    lines = [say("Choose one: {labels}", labels=listed(pictures))]
    labels: list[str] = []
    for label, picture in pictures.items():
        lines.append(f"[{label}] {picture.text}")
        labels.append(_label(str(label), picture, is_chosen=not labels))
    html = f'{_STYLE}<form class="wf-explore">{"".join(labels)}</form>'
    return Picture("\n".join(lines), html=html)


def _require_frames(pictures: Any) -> None:
    if not isinstance(pictures, Mapping):
        raise TypeError(say("explore() takes a dict from each setting's label to its picture."))
    if not 1 <= len(pictures) <= _MOST_FRAMES:
        raise ValueError(
            say(
                "explore() takes 1 to {most} pictures, and got {given}. "
                "Choose the settings that differ most.",
                most=_MOST_FRAMES,
                given=len(pictures),
            )
        )
    for label, picture in pictures.items():
        if not isinstance(picture, Picture):
            raise TypeError(
                say(
                    "{label!r} holds a value of type {type}. "
                    "Give each label a picture from wf.show, such as wf.show.tiles(...).",
                    label=label,
                    type=type(picture).__name__,
                )
            )
        if picture.html and picture.html.startswith(_STYLE):
            raise ValueError(
                say(
                    "{label!r} is itself a result of explore(). "
                    "Put all the pictures into one dict, and name both settings in each label.",
                    label=label,
                )
            )


def _label(label: str, picture: Picture, is_chosen: bool) -> str:
    if picture.png is None:
        frame = picture.html
    else:
        encoded = base64.b64encode(picture.png).decode("ascii")
        title = picture.text.partition("\n")[0]
        frame = f'<img alt="{escape(title)}" src="data:image/png;base64,{encoded}">'
    checked = " checked" if is_chosen else ""
    return (
        f'<label><input type="radio" name="frame" aria-label="{escape(label)}"{checked}>'
        f'<span class="wf-button">{escape(label)}</span><div class="wf-frame">{frame}</div></label>'
    )
