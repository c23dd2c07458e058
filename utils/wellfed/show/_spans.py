"""A passage with its windows, answer and history, in HTML so that the text flows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby, pairwise
from typing import Any

from wellfed._language import later, listed, say
from wellfed._wrapping import columns
from wellfed.show._fitting import ends_of
from wellfed.show._picture import BLUE, GREY, ORANGE, SKY, Picture, inert, plain
from wellfed.show._words import Default, stated, worded

_PALE_YELLOW = "#F9F4B3"
_STYLES = {
    later("also in the window before"): f"background-color:{_PALE_YELLOW}",
    later("earlier answer"): f"background-color:{SKY};color:black;border-bottom:3px solid {BLUE}",
    later("answer"): f"background-color:{ORANGE};color:black;font-weight:bold",
    later("has more context in another window"): "color:#707070;font-style:italic",
    later("in no window"): "color:#707070;text-decoration:line-through",
}
_REPEATED, _HISTORY, _ANSWER, _ELSEWHERE, _LOST = _STYLES
_CELL = "background-color:white;color:black;text-align:left;vertical-align:top;padding:5px 8px"
_Marks = dict[str, set[int]]


@dataclass
class _Row:
    name: str
    characters: range
    note: str
    marks: _Marks
    is_window: bool = True


def spans(
    context: str,
    features: Iterable[Mapping[str, Any]],
    *,
    answer: Sequence[int] | None = None,
    history: Iterable[Sequence[int]] = (),
    overlap: bool = False,
    title: str = Default(later("The passage and its windows")),
) -> Picture:
    """Draw the passage with its true `answer` and `history`, and below it what each window says.

    A window is a dict with `offsets`, as `span_features` gives. Its `start_positions` and
    `end_positions`, `history_marker_ids` and `is_max_context` are drawn if it has them.
    `overlap=True` also marks the text that each window shares with the one before.

    >>> window = {"offsets": [None, (0, 3), (4, 7)], "start_positions": 2, "end_positions": 2}
    >>> spans("Ada ran home", [window], answer=(4, 12), title="Half of an answer")
    Half of an answer
    passage: 12 characters; answer 'ran home'; in no window 'home'
    window 0: characters 0 to 7; label 2 to 2; answer 'ran'
    """
    if not isinstance(context, str) or not context:
        raise ValueError(say("The first argument is the passage, as one string that is not empty."))
    features = [features] if isinstance(features, Mapping) else features
    windows = [_window(i, feature, context) for i, feature in enumerate(features)]
    if overlap:
        for before, window in pairwise(windows):
            window.marks[_REPEATED] = set(before.characters) & set(window.characters)
    marks = {
        _HISTORY: {i for pair in history for i in _characters("history", pair, context)},
        _ANSWER: set() if answer is None else set(_characters("answer", answer, context)),
    }
    lost = set(range(len(context))).difference(*(window.characters for window in windows))
    if windows:
        marks[_LOST] = {i for run in _runs(lost) if _text(context, run).strip() for i in run}
    length = say("{length:,} characters", length=len(context))
    rows = [_Row(say("passage"), range(len(context)), length, marks, is_window=False), *windows]

    used = [name for name in _STYLES if any(row.marks.get(name) for row in rows)]
    meanings = {say(name): _STYLES[name] for name in used}
    keys = (f'<span style="{style}">{meaning}</span>' for meaning, style in meanings.items())
    legend = " &nbsp; ".join(keys)
    title = worded(title)
    html = (
        '<div style="background-color:white;color:black;max-width:930px;padding:8px;'
        'font-family:sans-serif;font-size:16px;line-height:1.45">'
        f'<div style="font-size:20px;font-weight:bold">{inert(title)}</div>'
        '<table style="width:100%;border-collapse:collapse;table-layout:auto;font-size:16px">'
        f"{''.join(_html(row, context) for row in rows)}</table>"
        f'<div style="font-size:14px;padding:4px 8px">{legend}</div></div>'
    )
    return Picture("\n".join([title, *(_facts(row, context) for row in rows)]), html=html)


def _characters(name: str, pair: Any, context: str) -> range:
    match plain(pair):
        case [int(start), int(end)] if 0 <= start <= end <= len(context):
            return range(start, end)
    raise ValueError(
        say(
            "{name} has {pair!r}, which is no (start, end) range of this passage's "
            "{length:,} characters. Was it counted on another text?",
            name=name,
            pair=pair,
            length=len(context),
        )
    )


def _window(index: int, feature: Any, context: str) -> _Row:
    name = say("window {index}", index=index)
    if not isinstance(feature, Mapping) or "offsets" not in feature:
        raise ValueError(
            say("{name} must be a dict with 'offsets', as span_features returns.", name=name)
        )
    offsets = plain(feature["offsets"])
    tokens = {i: _characters(name, pair, context) for i, pair in enumerate(offsets) if pair}
    if not tokens:
        raise ValueError(
            say("{name} has no token of the passage: all of its offsets are None.", name=name)
        )

    def between(first: int, last: int) -> range:
        return range(tokens[first].start, tokens[last].stop)

    marks: _Marks = {}
    for field, mark, wanted in (
        ("history_marker_ids", _HISTORY, True),
        ("is_max_context", _ELSEWHERE, False),
    ):
        flags = plain(feature.get(field, ()))
        if field in feature and len(flags) < len(offsets):
            raise ValueError(
                say(
                    "{name} has {offsets} offsets but {flags} {field}. "
                    "Each token needs one, the question's and the special tokens too.",
                    name=name,
                    offsets=len(offsets),
                    flags=len(flags),
                    field=field,
                )
            )
        chosen = {i for i in tokens if flags and bool(flags[i]) == wanted}
        marks[mark] = {i for run in _runs(chosen) for i in between(run[0], run[-1])}

    note = ""
    first, last = (plain(feature.get(f"{side}_positions")) for side in ("start", "end"))
    if first in tokens and last in tokens and first <= last:
        note = say("label {first} to {last}", first=first, last=last)
        marks[_ANSWER] = set(between(first, last))
    elif first == last and first in range(len(offsets)):
        note = say("label: no answer")
    elif (first, last) != (None, None):
        note = say("label {first} to {last}: not a span", first=first, last=last)
    return _Row(name, between(min(tokens), max(tokens)), note, marks)


def _runs(numbers: set[int]) -> list[range]:
    starts = sorted(n for n in numbers if n - 1 not in numbers)
    stops = sorted(n + 1 for n in numbers if n + 1 not in numbers)
    return list(map(range, starts, stops))


def _text(context: str, characters: range) -> str:
    return context[characters.start : characters.stop]


def _shortened(text: str, most: int) -> str:
    if columns(text) <= most:
        return text
    head, tail = ends_of(text, most // 3)
    # Cut between words, where the text has any.
    return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"


def _facts(row: _Row, context: str) -> str:
    extent = say(
        "characters {start} to {stop}", start=row.characters.start, stop=row.characters.stop
    )
    facts = [extent, row.note] if row.is_window else [row.note]
    for mark in (_ANSWER, _HISTORY, _LOST, _REPEATED):
        if runs := _runs(row.marks.get(mark, set())):
            quoted = (repr(_shortened(_text(context, run).strip(), 60)) for run in runs)
            meaning = say(mark)
            facts.append(f"{meaning} {listed(quoted)}")
    facts = list(filter(None, facts))
    separator = say("; ")
    if columns(separator.join(facts)) >= 88:
        separator = f"{separator.rstrip()}\n  "
    return stated(row.name, separator.join(facts))


def _html(row: _Row, context: str) -> str:
    def styles(i: int) -> list[str]:
        found = [name for name in _STYLES if i in row.marks.get(name, ())]
        # Grey letters would not read on a coloured background, so the colour's black wins.
        return [_STYLES[name] for name in sorted(found, key=(_HISTORY, _ANSWER).__contains__)]

    pieces = "".join(
        f'<span style="{";".join(style)}">'
        f"{inert(_shortened(''.join(context[i] for i in run), 240))}</span>"
        for style, run in groupby(row.characters, styles)
    )
    left, width = (100 * n / len(context) for n in (row.characters.start, len(row.characters)))
    track = (
        f'<div style="background-color:{GREY};margin-bottom:3px"><div style="height:6px;'
        f'background-color:#444444;margin-left:{left:.1f}%;width:{width:.1f}%"></div></div>'
    )
    return (
        f'<tr><td style="{_CELL};width:125px;white-space:nowrap"><b>{row.name}</b><br>'
        f'<span style="font-size:14px">{escape(row.note)}</span></td>'
        f'<td style="{_CELL}">{track}{pieces}</td></tr>'
    )
