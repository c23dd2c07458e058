"""The exercise runner. Each lesson's checkers are in a module of their own."""

from wellfed.exercises._runner import check

__all__ = ["check"]
