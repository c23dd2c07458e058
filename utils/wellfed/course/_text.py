"""Text for a terminal."""

from wellfed._wrapping import wrap

WIDTH = 100


def print_wrapped(paragraph: str) -> None:
    print("\n".join(wrap(paragraph, WIDTH)), flush=True)
