"""Refuse a file that is too large, or that would be once it was unpacked."""

from wellfed._language import later, say

LIMIT = 500_000_000
# Real tables spend a byte or more on most cells, even when they are compressed.
PIECES_PER_BYTE = 5


class TooLarge(ValueError):
    """The file is sound, but past a limit."""


def require_small(size: int) -> None:
    """Raise if a file's content, in bytes, is known to pass the limit."""
    if size > LIMIT:
        megabytes, limit = size // 10**6, LIMIT // 10**6
        message = later(
            "it holds {megabytes:,} MB or more, and the limit is {limit:,} MB. Stream it, as in "
            'lesson 17: datasets.load_dataset("csv", data_files=path, streaming=True), or the '
            'same with "json" or "parquet".'
        )
        raise TooLarge(say(message, megabytes=megabytes, limit=limit))


def require_in_proportion(pieces: int, allowance: int, file_size: int) -> None:
    """Raise if a small file unpacks into so many pieces that reading them would take minutes."""
    if pieces > allowance + PIECES_PER_BYTE * file_size:
        message = later(
            "its {file_size:,} bytes unpack into {pieces:,} values or tags, nearly all of them "
            "empty or repeated. Save just the texts and labels, as CSV."
        )
        raise TooLarge(say(message, file_size=file_size, pieces=pieces))
