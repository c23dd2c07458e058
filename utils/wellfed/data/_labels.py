"""Tell which spellings of a label mean the same class, and which mean no class at all."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d\d?)?|\.\d+)(e[+-]?\d\d?)?", re.ASCII)
_MISSING = re.compile(r"|nan|null|n/a|<na>|\\n|#(n/a|name\?|(ref|value|div/0|num|null)!)")
# "None" can be a severity and "NA" a region, but not among numbers.
_MISSING_AMONG_NUMBERS = {"na", "none", "-", "?", "."}


def _tidy(label: str) -> str:
    label = " ".join(re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFKC", label)).split())
    label = re.sub(r"^[\"'“](.+)[\"'”]$", r"\1", label)
    label = re.sub(r"(?<=\w)[.。]$", "", label.replace("\u2212", "-"))
    if _NUMBER.fullmatch(label.lower()):
        return re.sub(r"(\.\d*?)0+$", r"\1", f"{Decimal(label.replace(',', '.')):zf}").rstrip(".")
    return label.lower() if label.lower() in ("true", "false") else label


def key(label: str) -> str:
    """Return what all the spellings of a value share."""
    return _tidy(label).casefold()


def is_number(label: str) -> bool:
    return bool(_NUMBER.fullmatch(key(label)))


def missing(labels: set[str]) -> set[str]:
    """Return the spellings that stand for an empty cell."""
    empty = {label for label in labels if _MISSING.fullmatch(key(label))}
    doubtful = {label for label in labels if key(label) in _MISSING_AMONG_NUMBERS}
    others = labels - empty - doubtful
    return empty | doubtful if others and all(map(is_number, others)) else empty


def classes(counts: Counter[str]) -> tuple[list[str], dict[str, int]]:
    """Return the sorted names, each in its commonest spelling, and the id of every spelling."""
    spellings: dict[str, Counter[str]] = {}
    for label, count in counts.items():
        spellings.setdefault(key(label), Counter())[_tidy(label)] += count
    order = sorted(spellings, key=lambda k: (0, Decimal(k)) if is_number(k) else (1, k))
    names = [max((count, name) for name, count in spellings[k].items())[1] for k in order]
    ids = {k: position for position, k in enumerate(order)}
    return names, {label: ids[key(label)] for label in counts}
