"""The docstrings' examples run, from a checkout and from an installed package alike."""

import doctest
import pkgutil
from importlib import import_module

import pytest

import wellfed as wf
from wellfed.exercises import _runner

MODULES = [module.name for module in pkgutil.walk_packages(wf.__path__, "wellfed.")]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, monkeypatch, tmp_path):
    monkeypatch.setattr(_runner, "_passed", set())
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS).failed == 0
