"""A picture's own words are translated. Those that a user passes are drawn as they are."""

from wellfed._language import say


class Default(str):
    """An argument's default text, which is ours, unlike the same words from a user."""


def worded(text: str) -> str:
    return say(text) if isinstance(text, Default) else text


def stated(name: str, *facts: str) -> str:
    """One line of a picture's text form.

    >>> stated("sorted", "3 batches", "2 classes")
    'sorted: 3 batches; 2 classes'
    """
    return say("{name}: {facts}", name=name, facts=say("; ").join(facts))
