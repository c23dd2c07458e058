"""Text beside its tokens, and batches of ids read back as tokens."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from wellfed._language import later, listed, say
from wellfed._wrapping import columns
from wellfed.show._fields import with_names
from wellfed.show._fitting import ends_of
from wellfed.show._picture import (
    GREY,
    IGNORED,
    ORANGE,
    PINK,
    SKY,
    YELLOW,
    Picture,
    inert,
    named,
    plain,
)
from wellfed.show._words import Default, stated, worded

_WHITE = "#FFFFFF"
_LEGEND = {
    SKY: later("token"),
    YELLOW: later("special token"),
    ORANGE: later("unknown"),
    GREY: later("padding"),
    PINK: later("marked"),
}
_MOST_ROWS = 8
_MOST_COLUMNS = 300
_Cell = tuple[Any, str]
_Line = tuple[str, list[_Cell], str]


def tokens(
    inputs: Any,
    tokenizer: Any,
    *,
    fields: Sequence[str] = (),
    highlight: str | None = None,
    width: int = 14,
    title: str = Default(later("What the model receives")),
) -> Picture:
    """Align a text with its tokens and ids, or decode the first rows of a batch.

    `inputs` is a text, a tuple of two texts, the tokenizer's output, its ids alone, or a dict of
    these by caption. A dict with the key `input_ids` is taken for one batch. `fields` names more of
    the tokenizer's fields to show under the tokens, and `width` is the number of tokens in a row.
    `highlight` names one of `fields`, and marks its values that are not 0. What a row holds
    beyond `width` is written out below the table; `loss_mask` draws whole rows.

    >>> from transformers import BertTokenizer
    >>> words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good"]
    >>> tokenizer = BertTokenizer(vocab={word: i for i, word in enumerate(words)})
    >>> tokens("Good film", tokenizer, title="One word is unknown")
    One word is unknown
    text: Good film
    token: [CLS] good [UNK] [SEP]
    id: 2 5 1 3
    >>> tokens([[2, 5, 3, 0, 0, 0]], tokenizer, width=4, title="A batch")
    A batch
    row 0: [CLS] good [SEP] [PAD] and 2 more [PAD]
    """
    if not hasattr(tokenizer, "convert_ids_to_tokens"):
        raise TypeError(say("Pass the text or batch first, and then its Hugging Face tokenizer."))
    if highlight is not None and highlight not in fields:
        raise ValueError(
            say("highlight={highlight!r} is not shown. Name it in fields too.", highlight=highlight)
        )
    inputs = with_names(inputs)
    is_batch = isinstance(inputs, Mapping) and "input_ids" in inputs
    blocks = {"": inputs} if is_batch else named(inputs, say("text"), is_caption=False)
    title = worded(title)
    parts = [f'<div style="font-weight:bold">{escape(title)}</div>']
    facts, used = [title], set()
    for name, value in blocks.items():
        lines, rows = _lines(with_names(value), tokenizer, fields, width)
        lines = [_marked(line, highlight) for line in lines]
        if name:
            parts.append(f'<div style="margin-top:8px">{escape(name)}</div>')
            facts.append(name)
        parts.append(_table(lines))
        for label, cells, rest in lines:
            written = " ".join([*(str(content) for content, _ in cells), rest])
            facts.append(" ".join(stated(label, written.strip()).split()))
            used |= {color for _, color in cells}
        for label, ids in rows.items():
            if rest := _rest(ids[width:], tokenizer):
                facts.append(say("{row} goes on: {rest}", row=label, rest=rest))
                parts.append(
                    f'<div style="font-size:15px;margin-bottom:6px">{inert(facts[-1])}</div>'
                )
    meanings = {color: say(meaning) for color, meaning in _LEGEND.items() if color in used}
    parts += [
        f'<span style="background-color:{color};color:#000000;font-size:14px;padding:2px 8px;'
        f'margin-right:6px">{meaning}</span>'
        for color, meaning in meanings.items()
    ]
    style = f"background-color:{_WHITE};color:#000000;font-family:sans-serif;font-size:19px"
    html = f'<div style="{style};padding:8px;overflow-x:auto">{"".join(parts)}</div>'
    return Picture("\n".join(facts), html=html)


def _lines(
    value: Any, tokenizer: Any, fields: Sequence[str], width: int
) -> tuple[list[_Line], dict[str, list[int]]]:
    """The lines of the table, and the whole rows of ids that they begin."""
    texts = value if isinstance(value, tuple) else (value,)
    if len(texts) in (1, 2) and all(isinstance(text, str) for text in texts):
        encoded = tokenizer(*texts, return_offsets_mapping=True)
        ids, places = encoded["input_ids"], encoded["offset_mapping"]
        pieces = [
            "" if side is None else texts[side][start:end]
            for side, (start, end) in zip(encoded.sequence_ids(), places, strict=True)
        ]
        return [
            _values(say("text"), pieces, width),
            _decoded(say("token"), ids, tokenizer, width),
            _values("id", ids, width),
            *(_values(field, _rows(encoded, field)[0], width) for field in fields),
        ], {say("the text"): ids}
    batch = value if isinstance(value, Mapping) else {"input_ids": value}
    rows, more = _rows(batch, "input_ids"), {field: _rows(batch, field) for field in fields}
    lines = []
    shown = {say("row {index}", index=index): ids for index, ids in enumerate(rows[:_MOST_ROWS])}
    for index, (label, ids) in enumerate(shown.items()):
        lines.append(_decoded(label, ids, tokenizer, width))
        lines += [_values(field, values[index], width) for field, values in more.items()]
    if len(rows) > _MOST_ROWS:
        hidden = say("{hidden:,} of {total:,} rows", hidden=len(rows) - _MOST_ROWS, total=len(rows))
        lines.append((say("not shown"), [], hidden))
    return lines, shown


def _rest(ids: list[int], tokenizer: Any) -> str:
    """Decode what the table had no room for, without the padding around it."""
    size = len(tokenizer)
    known = [n for n in ids if 0 <= n < size]
    real = [at for at, n in enumerate(known) if n != tokenizer.pad_token_id]
    if not real:
        return ""
    # Where the pad token also ends a text, the first one after the text may be that ending.
    end = real[-1] + 1 + (tokenizer.pad_token_id == tokenizer.eos_token_id)
    text = tokenizer.decode(known[real[0] : end]).replace("\n", "\\n").strip()
    if columns(text) <= _MOST_COLUMNS:
        return text
    return " … ".join(ends_of(text, _MOST_COLUMNS // 2))


def _rows(batch: Mapping[str, Any], field: str) -> list[list[int]]:
    if field not in batch:
        raise ValueError(
            say(
                "There is no field {field!r}. The fields are {fields}.",
                field=field,
                fields=listed(batch),
            )
        )
    rows = plain(batch[field])
    if isinstance(rows, list) and rows:
        rows = rows if isinstance(rows[0], list) else [rows]
        if all(isinstance(row, list) and all(isinstance(n, int) for n in row) for row in rows):
            return rows
    raise ValueError(
        say(
            "{field!r} must hold rows of whole numbers. To show several texts, pass a dict from a "
            "caption to each text, or pass tokenizer(texts).",
            field=field,
        )
    )


def _values(label: str, values: list[Any], width: int) -> _Line:
    return label, [(value, _WHITE) for value in values[:width]], ""


def _marked(line: _Line, highlight: str | None) -> _Line:
    label, cells, rest = line
    if label != highlight:
        return line
    return label, [(value, PINK if value else color) for value, color in cells], rest


def _decoded(label: str, ids: list[int], tokenizer: Any, width: int) -> _Line:
    colors = dict.fromkeys(tokenizer.all_special_ids, YELLOW)
    colors |= {tokenizer.unk_token_id: ORANGE, tokenizer.pad_token_id: GREY}
    size = len(tokenizer)
    outside = {IGNORED: _WHITE}
    cells = [
        (tokenizer.convert_ids_to_tokens(n), colors.get(n, SKY))
        if 0 <= n < size
        else (n, outside.get(n, ORANGE))
        for n in ids[:width]
    ]
    rest = ids[width:]
    if set(rest) == {tokenizer.pad_token_id}:
        return (
            label,
            cells,
            say("and {tokens:,} more {pad}", tokens=len(rest), pad=tokenizer.pad_token),
        )
    return label, cells, say("and {tokens:,} more", tokens=len(rest)) if rest else ""


def _table(lines: list[_Line]) -> str:
    def cell(value: Any, color: str = _WHITE, align: str = "center", span: int = 1) -> str:
        return (
            f'<td colspan="{span}" style="background-color:{color};color:#000000;font-size:17px;'
            f'text-align:{align};padding:3px 6px;border:2px solid {_WHITE};white-space:nowrap">'
            f"{escape(str(value))}</td>"
        )

    widest = max(len(cells) for _, cells, _ in lines) + 1
    rows = "".join(
        f"<tr>{cell(label, align='right')}{''.join(cell(*c) for c in cells)}"
        f"{cell(rest, align='left', span=widest - len(cells))}</tr>"
        for label, cells, rest in lines
    )
    return f'<table style="border-collapse:collapse;margin:6px 0">{rows}</table>'
