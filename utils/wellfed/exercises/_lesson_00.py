"""The checker for lesson 00: start here."""

from collections.abc import Iterable
from typing import Any

from wellfed._language import later, say
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._known_errors import explaining


@explaining(
    {
        "has no attribute 'stem'": later(
            "These names are strings, and only a Path has a stem. Make one with Path(name)."
        ),
        "invalid literal for int()": later(
            "int() takes only digits. How can you remove the .png first?"
        ),
    }
)
def in_number_order(answer: Any) -> str:
    for numbers in ([10, 2, 1], [30, 4, 100, 0, 21, 3], [1000, 999, 57, 8, 10_001, 75, 12]):
        names = [f"{number}.png" for number in numbers]
        expected = [f"{number}.png" for number in sorted(numbers)]
        result = attempt(answer, list(names))
        if isinstance(result, str) or not isinstance(result, Iterable):
            raise NotYet("Return a list of all the names. You returned {result!r}.", result=result)
        got = [str(name) for name in result]
        if got == expected:
            continue
        if got == sorted(names):
            cause = say(
                'Those are sorted as text, where "10" is before "2". What should be compared?'
            )
        elif got == expected[::-1]:
            cause = say("That is the largest first. Start with the smallest.")
        elif got == [str(number) for number in sorted(numbers)]:
            cause = say("The order is right. Now return the whole names, with their .png.")
        elif sorted(got) != sorted(names):
            cause = say(
                "Return the names that you were given, each once. Their numbers may have gaps."
            )
        else:
            cause = say(
                "The order should be {expected}. Do you compare the whole of each number?",
                expected=expected,
            )
        raise NotYet("For {names}, you gave {got}.", cause, names=names, got=got)
    return say("The names are compared as numbers, so 2.png comes before 10.png.")


CHECKERS = {"00.1": in_number_order}
