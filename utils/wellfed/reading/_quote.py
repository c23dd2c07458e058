"""Put a file's own words into a message, which stays short whatever the file holds."""

from collections.abc import Sequence

from wellfed._language import listed, say

MOST_ITEMS = 10


def short(text: str, most: int = 40) -> str:
    """Return the start of a text, in quotes and with its control characters spelled out."""
    return repr(text if len(text) <= most else text[:most] + "…")


def some(items: Sequence[str], most: int = MOST_ITEMS) -> str:
    """List the first few items, and count the rest."""
    first = listed(items[:most])
    rest = len(items) - most
    return say("{first} and {rest:,} more", first=first, rest=rest) if rest > 0 else first
