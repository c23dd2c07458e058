"""Count steps. Each place that calls a loss, a model or a table counts its own, from 1."""

import os
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from wellfed._language import later, say, sentences

from .._place import Line, users_lines


class Step(NamedTuple):
    line: Line | None
    number: int
    is_training: bool
    is_early: bool  # whether it gets every rule

    def __str__(self) -> str:
        if self.is_training:
            return at(self.line, later("At {line}, in step {step}."), step=self.number)
        return at(self.line, later("At {line}, in step {step} of evaluation."), step=self.number)


def at(line: Line | None, template: str, **facts: int) -> str:
    where = say(template, line=line or say("a line of a library"), **facts)
    if os.environ.get("WORLD_SIZE", "1") == "1" or "RANK" not in os.environ:
        return where
    return sentences(where, say("This is rank {rank}.", rank=os.environ["RANK"]))


@dataclass
class _Place:
    calls: int = 0
    rounds: int = 0  # Calls with no backward pass or new batch between them are one round.
    tick: int = -1


class Steps:
    def __init__(self, early: int) -> None:
        self.early = early
        self.ticks = 0  # backward passes and batches drawn
        self.saw_backward = False
        self._places: defaultdict[Hashable, _Place] = defaultdict(_Place)

    def count(self, what: Hashable, is_training: bool) -> Step:
        lines = users_lines()
        place = self._places[lines, what, is_training]
        place.calls += 1
        place.rounds += place.tick != self.ticks
        place.tick = self.ticks
        number = place.rounds if is_training and self.saw_backward else place.calls
        return Step(lines[0] if lines else None, number, is_training, place.calls <= self.early)
