"""Which classes a model takes for which. It is HTML, so that long class names wrap."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any

from wellfed._language import listed, say
from wellfed.show._picture import BLUE, IGNORED, ORANGE, Picture, read

_MOST_CLASSES = 10


def confusion(truth: Any, predicted: Any, *, names: Sequence[str], title: str) -> Picture:
    """Count the rows by true class and predicted class. Both are ids that index `names`.

    Beyond ten classes, the rarest are gathered under "(others)". A label of -100 is left out
    with its prediction. Rows of ids, one for each token, are counted token by token.

    >>> confusion([0, 0, 1], [0, 1, 1], names=["bad", "good"], title="One is wrong")
    One is wrong
    true bad: predicted bad 1, good 1
    true good: predicted bad 0, good 1
    """
    true, said = read("truth", truth, 10_000_000), read("predicted", predicted, 10_000_000)
    if len(true) != len(said):
        raise ValueError(
            say(
                "There are {labels} labels and {predictions} predictions. Pair them up.",
                labels=len(true),
                predictions=len(said),
            )
        )
    pairs = _pairs(true, said)
    true, said = ([pair[side] for pair in pairs if pair[0] != IGNORED] for side in (0, 1))
    if bad := [i for i in true + said if not (isinstance(i, int) and 0 <= i < len(names))]:
        raise ValueError(
            say(
                "{value!r} is not an id from 0 to {last}. Pass class ids.",
                value=bad[0],
                last=len(names) - 1,
            )
        )
    sizes = Counter(true)
    shown = sorted(sorted(range(len(names)), key=lambda i: -sizes[i])[:_MOST_CLASSES])
    place = {i: at for at, i in enumerate(shown)}
    captions = [str(names[i]) for i in shown] + [say("(others)")] * (len(names) > len(shown))
    others = len(shown)
    counts = Counter(
        (place.get(a, others), place.get(b, others)) for a, b in zip(true, said, strict=True)
    )

    size = "padding:14px 30px" if len(captions) <= 4 else "padding:2px 8px"
    style = f"{size};text-align:center;color:black;border:2px solid white;background:"

    def cell(tag: str, content: object, color: str = "white") -> str:
        return f'<{tag} style="{style}{color}">{escape(str(content))}</{tag}>'

    corner = say("true ↓ predicted →")
    rows = [cell("th", corner) + "".join(cell("th", name) for name in captions)]
    facts = [title]
    for y, caption in enumerate(captions):
        row = [counts[y, x] for x in range(len(captions))]
        rows.append(cell("th", caption))
        for x, count in enumerate(row):
            color = BLUE if x == y != others else ORANGE
            rows[-1] += cell("td", count, f"{color}{round(170 * count / max(sum(row), 1)):02x}")
        spread = listed(f"{name} {count}" for name, count in zip(captions, row, strict=True))
        facts.append(say("true {name}: predicted {counts}", name=caption, counts=spread))
    note = ""
    if len(true) < len(pairs):
        note = say(
            "{count:,} of {total:,} labels are {ignored}, and left out",
            count=len(pairs) - len(true),
            total=len(pairs),
            ignored=IGNORED,
        )
        facts.append(note)
    body = "".join(f'<tr style="background:white">{row}</tr>' for row in rows)
    return Picture(
        "\n".join(facts),
        html='<div style="background:white;color:black;padding:10px;font-family:sans-serif;'
        f'overflow-x:auto"><div style="font-size:20px;font-weight:bold">{escape(title)}</div>'
        f'<table style="font-size:18px;border-collapse:collapse;margin:8px 0">{body}</table>'
        f"{note}</div>",
    )


def _pairs(true: list[Any], said: list[Any]) -> list[tuple[Any, Any]]:
    pairs: list[tuple[Any, Any]] = []
    for one, other in zip(true, said, strict=True):
        are_rows = isinstance(one, list) and isinstance(other, list) and len(one) == len(other)
        pairs += zip(one, other, strict=True) if are_rows else [(one, other)]
    return pairs
