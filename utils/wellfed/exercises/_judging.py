"""What a checker uses to try an answer and to turn it down.

A checker takes the student's answer. It returns a sentence on what was right, or raises `NotYet`.
"""

from collections.abc import Callable
from typing import Any

from wellfed._language import say

Checker = Callable[[Any], str]


class NotYet(Exception):
    """The answer is wrong. The message gives the evidence and points to the cause.

    It takes a template and its facts, as `say` does. Each further part is a sentence that has
    been said already, and goes on a line of its own.
    """

    def __init__(self, template: str, /, *parts: str, **facts: Any) -> None:
        super().__init__("\n".join([say(template, **facts), *parts]))


class NotAttempted(Exception):
    """The stub's `...` is still there."""


def attempt(answer: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call the student's function or class, and return its result if there is one."""
    if not callable(answer):
        raise NotYet(
            "This exercise checks a function, and got a value of type {type}. "
            "Pass the function's name to wf.check, without calling it.",
            type=type(answer).__name__,
        )
    result = answer(*args, **kwargs)
    parts = result.values() if isinstance(result, dict) else result
    holds_stub = isinstance(result, dict | tuple) and any(part is ... for part in parts)
    if result is ... or holds_stub:
        raise NotAttempted
    if result is None:
        raise NotYet("Your function returned None. Is a `return` missing?")
    return result
