"""Turn an error that many students meet into a diagnosis."""

from collections.abc import Iterator
from contextlib import contextmanager

from wellfed._language import say
from wellfed.exercises._judging import NotYet


@contextmanager
def explaining(causes: dict[str, str]) -> Iterator[None]:
    """Decorate a checker. `causes` maps a phrase of an error's message to a template to say."""
    try:
        yield
    except NotYet:
        raise
    except Exception as error:
        for phrase, cause in causes.items():
            if phrase in str(error):
                raise NotYet(
                    "Your code raised {type}.", say(cause), type=type(error).__name__
                ) from error
        raise
