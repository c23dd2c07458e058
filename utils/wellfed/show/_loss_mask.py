"""Whole rows of a language model's batch: who speaks, and which tokens the loss counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from wellfed._language import later, say
from wellfed.show._fields import with_names
from wellfed.show._picture import BLUE, GREY, IGNORED, ORANGE, Picture, inert, plain
from wellfed.show._turns import name_of, openings, pieces, turn_starts
from wellfed.show._words import Default, worded

_STYLES = {
    later("taught"): f"background-color:{BLUE};color:#FFFFFF;font-weight:bold",
    later("read, not taught"): "background-color:#FBF3DC",
    later("padding"): f"background-color:{GREY};color:#555555",
    later("padding, and taught"): f"background-color:{ORANGE};font-weight:bold",
}
_TAUGHT, _READ, _PADDING, _TAUGHT_PADDING = _STYLES
_TOKEN = "display:inline-block;white-space:pre;padding:0 2px;margin:1px"
_CELL = "background-color:#FFFFFF;color:#000000;text-align:left;vertical-align:top;padding:3px 8px"
_VISIBLE = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})
_MOST_REPEATS, _MOST_REPEATS_OF_PADDING = 12, 3


@dataclass(frozen=True)
class _Piece:
    text: str
    style: str
    tokens: int
    repeats: int = 1

    @property
    def is_taught(self) -> bool:
        return self.style in (_TAUGHT, _TAUGHT_PADDING)


@dataclass
class _Turn:
    role: str
    document: int = 0
    pieces: list[_Piece] = field(default_factory=list)


def loss_mask(
    batch: Any,
    tokenizer: Any,
    *,
    rows: int = 8,
    title: str = Default(later("What the model is taught")),
) -> Picture:
    """Draw every token of the first `rows` rows, with its role and whether the loss counts it.

    `batch` has `input_ids` and `labels`, for one row or several, or is a list of such rows. Roles
    come from the tokenizer's chat template, padding from `attention_mask`, and the documents of a
    packed row from `position_ids`. A row's first token is never taught, as nothing predicts it.

    >>> from transformers import BertTokenizer
    >>> words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "why", "because"]
    >>> tokenizer = BertTokenizer(vocab={word: i for i, word in enumerate(words)})
    >>> loss_mask({"input_ids": [5, 6, 3, 0], "labels": [-100, 6, 3, -100]}, tokenizer)
    What the model is taught
    row 0: 2 of 4 tokens are taught
      text (2 of 3): why «because [SEP]»
      padding (0 of 1): [PAD]
    Taught tokens stand between « and ».
    """
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # A processor holds one.
    if not hasattr(tokenizer, "convert_ids_to_tokens"):
        raise TypeError(say("Pass the batch first, and then its Hugging Face tokenizer."))
    if not isinstance(rows, int) or rows < 1:
        raise ValueError(
            say("rows is the number of rows to draw, from 1 up, and not {rows!r}.", rows=rows)
        )
    given, role_openings = _rows(batch), openings(tokenizer)
    drawn = [_turns(row, tokenizer, role_openings) for row in given[:rows]]
    title = worded(title)
    facts, lines = [title], []
    for index, turns in enumerate(drawn):
        heading = say(
            "row {index}: {taught:,} of {total:,} tokens are taught", index=index, **_counts(turns)
        )
        facts.append(heading)
        lines.append(_html_heading(heading, "font-weight:bold;border-top:2px solid #000000"))
        is_packed = any(turn.document for turn in turns)
        for document, own in groupby(turns, lambda turn: turn.document):
            if is_packed:
                name = say("document {number}", number=document)
                facts.append(f" {name}")
                rule = "font-style:italic;border-top:1px dashed #555555"
                lines.append(_html_heading(name, rule))
            for turn in own:
                fact = say(
                    "{role} ({share}): {text}", role=turn.role, share=_share(turn), text=_text(turn)
                )
                facts.append(f"  {fact}")
                lines.append(_html(turn))
    every = [piece for turns in drawn for turn in turns for piece in turn.pieces]
    notes = _notes(given, rows)
    facts += notes
    if any(piece.is_taught for piece in every):
        facts.append(say("Taught tokens stand between « and »."))
    if any(piece.tokens > 1 for piece in every):
        notes.append(say("A small number counts the tokens that it takes to spell that piece."))
    return Picture("\n".join(facts), html=_page(title, lines, every, notes))


def _rows(batch: Any) -> list[dict[str, list[Any]]]:
    """One dict for each row, with the fields that have a value for each token."""
    batch = with_names(batch)
    if isinstance(batch, list | tuple) and batch and all(isinstance(x, Mapping) for x in batch):
        return [row for item in batch for row in _rows(item)]
    if not isinstance(batch, Mapping) or "input_ids" not in batch:
        raise ValueError(say("Pass a dict with 'input_ids' and 'labels', or a list of such dicts."))
    ids = plain(batch["input_ids"])
    is_one_row = _are_whole(ids)
    ids = [ids] if is_one_row else ids
    if not isinstance(ids, list) or not ids or not all(map(_are_whole, ids)):
        raise ValueError(say("'input_ids' must hold rows of token ids, and no row may be empty."))
    rows = [{"input_ids": row} for row in ids]
    for name in ("labels", "attention_mask", "position_ids"):
        if batch.get(name) is None:
            continue
        values = [plain(batch[name])] if is_one_row else plain(batch[name])
        if name == "position_ids" and len(values) == 1:
            values *= len(rows)
        if isinstance(values, list) and len(values) == len(rows) and all(map(_are_whole, values)):
            for row, own in zip(rows, values, strict=True):
                if name != "labels" and len(own) != len(row["input_ids"]):
                    raise ValueError(
                        say(
                            "A row has {ids} input_ids and {values} values in "
                            "{name!r}. Cut and pad every field alike.",
                            ids=len(row["input_ids"]),
                            values=len(own),
                            name=name,
                        )
                    )
                row[name] = list(map(int, own))
        elif name == "labels":
            raise ValueError(
                say(
                    "'labels' must hold a row of whole numbers for each row of 'input_ids'. "
                    "To see a batch that has one class for each row, use show.tokens."
                )
            )
    return [{**row, "input_ids": list(map(int, row["input_ids"]))} for row in rows]


def _are_whole(row: Any) -> bool:
    if not isinstance(row, list) or not row:
        return False
    return all(isinstance(n, int | float) and n % 1 == 0 for n in row)


def _turns(row: dict[str, Any], tokenizer: Any, role_openings: dict[str, str]) -> list[_Turn]:
    ids = row["input_ids"]
    labels = row.get("labels", [IGNORED] * len(ids))
    if len(labels) != len(ids):
        return _source_and_target(row, tokenizer, role_openings)
    real = row.get("attention_mask") or _between_padding(ids, tokenizer)
    taught = [label != IGNORED for label in labels]
    taught[0] = taught[0] and labels[0] != ids[0]
    styles = list(map(_style, real, taught))
    documents = _documents(real, row.get("position_ids"))
    targets = _targets(ids, labels, tokenizer)
    found = pieces(ids, list(zip(styles, documents, targets, strict=True)), tokenizer)
    starts = turn_starts([text for _, text in found], role_openings)

    turns: list[_Turn] = []
    role = no_role = say("no role") if starts else say("text")
    for index, (places, text) in enumerate(found):
        at = places.start
        is_new_document = not turns or documents[at] != turns[-1].document
        role = starts.get(index, no_role if is_new_document else role)
        shown = role if real[at] else say("padding")
        if is_new_document or shown != turns[-1].role or (index in starts and real[at]):
            turns.append(_Turn(shown, documents[at]))
        turns[-1].pieces.append(_Piece(text + targets[at], styles[at], len(places)))
    return [replace(turn, pieces=_folded(turn.pieces)) for turn in turns]


def _source_and_target(
    row: dict[str, Any], tokenizer: Any, role_openings: dict[str, str]
) -> list[_Turn]:
    """Labels of another length are a text of their own, as an encoder-decoder's are."""
    source = {name: values for name, values in row.items() if name != "labels"}
    labels = row["labels"]
    real = _between_padding(labels, tokenizer)
    styles = [
        _PADDING if label == IGNORED else _style(is_real, True)
        for label, is_real in zip(labels, real, strict=True)
    ]
    found = pieces(labels, styles, tokenizer)
    target = [_Piece(text, styles[places.start], len(places)) for places, text in found]
    return [*_turns(source, tokenizer, role_openings), _Turn("labels", 0, _folded(target))]


def _style(is_real: int, is_taught: bool) -> str:
    if is_real:
        return _TAUGHT if is_taught else _READ
    return _TAUGHT_PADDING if is_taught else _PADDING


def _between_padding(ids: list[int], tokenizer: Any) -> list[int]:
    """A mask from the ids alone. A pad token that also ends a text cannot be told from it."""
    pad = tokenizer.pad_token_id
    others = [at for at, token in enumerate(ids) if token != pad or pad == tokenizer.eos_token_id]
    return [int(bool(others) and others[0] <= at <= others[-1]) for at in range(len(ids))]


def _documents(mask: list[int], positions: list[int] | None) -> list[int]:
    """A document starts where the positions start again, or a numbered mask counts on."""
    numbers, document, before = [], 0, None
    for at, number in enumerate(mask):
        if number and before is not None:
            restarts = positions is not None and positions[at] <= positions[before]
            document += restarts or number != mask[before]
        before = at if number else before
        numbers.append(document)
    return numbers


def _targets(ids: list[int], labels: list[int], tokenizer: Any) -> list[str]:
    """What to write after each token whose label is not that token: another token, or a tag."""
    counted = [at for at, label in enumerate(labels) if label != IGNORED]
    in_text = [
        labels[at] in ids[at : at + 2] or ids[at] == tokenizer.mask_token_id for at in counted
    ]
    are_tokens = 2 * sum(in_text) >= len(counted)
    targets = [""] * len(ids)
    for at in counted:
        if labels[at] != ids[at]:
            targets[at] = f"→{name_of(labels[at], tokenizer) if are_tokens else labels[at]}"
    return targets


def _folded(row: list[_Piece]) -> list[_Piece]:
    """Write a long run of one token once, with its count."""
    folded = []
    for _, same in groupby(row, lambda piece: replace(piece, text=piece.text.lstrip(" "))):
        run = list(same)
        most = _MOST_REPEATS if run[0].style in (_TAUGHT, _READ) else _MOST_REPEATS_OF_PADDING
        folded += [replace(run[0], repeats=len(run))] if len(run) > most else run
    return folded


def _counts(turns: list[_Turn]) -> dict[str, int]:
    counts = [(p.tokens * p.repeats, p.is_taught) for turn in turns for p in turn.pieces]
    taught = sum(count for count, is_taught in counts if is_taught)
    return {"taught": taught, "total": sum(count for count, _ in counts)}


def _share(turn: _Turn) -> str:
    return say("{taught:,} of {total:,}", **_counts([turn]))


def _notes(given: list[dict[str, list[Any]]], most: int) -> list[str]:
    notes = []
    labelled = [row for row in given[:most] if "labels" in row]
    aligned = [row for row in labelled if len(row["labels"]) == len(row["input_ids"])]
    if not labelled:
        notes.append(say("The batch has no labels."))
    if len(aligned) < len(labelled):
        notes.append(
            say("Labels that are not as long as their input_ids have a line of their own.")
        )
    if any(row["labels"][0] == row["input_ids"][0] for row in aligned):
        notes.append(say("A row's first token is never taught: no token before it can predict it."))
    if len(given) > most:
        notes.append(
            say(
                "Only {most:,} of {total:,} rows are shown. Pass rows= to see more.",
                most=most,
                total=len(given),
            )
        )
    return notes


def _written(piece: _Piece) -> str:
    text = piece.text.translate(_VISIBLE)
    return f"{text} ×{piece.repeats:,}" if piece.repeats > 1 else text


def _text(turn: _Turn) -> str:
    text = ""
    for is_taught, own in groupby(turn.pieces, lambda piece: piece.is_taught):
        run = "".join(_written(piece) + " " * (piece.repeats > 1) for piece in own)
        text += run.replace(run.strip(), f"«{run.strip()}»", 1) if is_taught else run
    return text.strip()


def _html(turn: _Turn) -> str:
    tokens = ""
    for piece in turn.pieces:
        count = f'<sub style="font-size:11px">{piece.tokens}</sub>' if piece.tokens > 1 else ""
        text = inert(_written(piece)) or " "
        tokens += f'<span style="{_TOKEN};{_STYLES[piece.style]}">{text}{count}</span>'
    return (
        f'<tr><td style="{_CELL};white-space:nowrap;width:85px">{turn.role}</td>'
        f'<td style="{_CELL};white-space:nowrap;width:70px;color:#555555">{_share(turn)}</td>'
        f'<td style="{_CELL}">{tokens}</td></tr>'
    )


def _html_heading(text: str, style: str) -> str:
    return f'<tr><td colspan="3" style="{_CELL};{style}">{text}</td></tr>'


def _page(title: str, lines: list[str], every: list[_Piece], notes: list[str]) -> str:
    used = {piece.style for piece in every}
    meanings = {say(name): style for name, style in _STYLES.items() if name in used}
    legend = "".join(
        f'<span style="{style};padding:2px 8px;margin-right:6px">{meaning}</span>'
        for meaning, style in meanings.items()
    )
    footer = "".join(f'<div style="margin-top:5px">{note}</div>' for note in notes)
    return (
        '<div style="background-color:#FFFFFF;color:#000000;max-width:930px;padding:8px;'
        'font-family:sans-serif;line-height:1.35;overflow-x:auto">'
        f'<div style="font-size:20px;font-weight:bold">{inert(title)}</div>'
        '<table style="width:100%;border-collapse:collapse;table-layout:auto;font-size:17px;'
        f'margin:6px 0">{"".join(lines)}</table>'
        f'<div style="font-size:14px;padding:0 8px">{legend}{footer}</div></div>'
    )
