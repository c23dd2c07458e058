import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest

ROOT = Path(__file__).parent

# tests/cuda also runs from a bare clone, on a machine with only torch, transformers and pytest.
if not find_spec("wellfed"):
    sys.path.insert(0, str(ROOT / "utils"))

import_module("wellfed").setup()

# For this process only: a lesson's kernel must find out for itself that there is no network.
with patch.dict(os.environ):
    import_module("wellfed._hub").use_cache_when_offline()
    import_module("huggingface_hub.constants")

pytest_plugins = []
if find_spec("nbval") and find_spec("jupytext"):
    pytest_plugins.append("tools.lessons.strict_nbval")

if find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("seeded")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all", action="store_true", help="also run the tests marked exhaustive")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    if collection_path.suffix != ".ipynb":
        return None
    # torchrun needs libuv, which PyTorch's Windows build lacks.
    if sys.platform == "win32" and collection_path.name.startswith("17_"):
        return True
    # A workbook has no outputs for nbval to compare. tests/lessons/test_workbooks.py runs it.
    return True if collection_path.parent.parent == ROOT / "notebooks" else None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("--all"):
        exhaustive = [item for item in items if item.get_closest_marker("exhaustive")]
        config.hook.pytest_deselected(items=exhaustive)
        items[:] = [item for item in items if item not in exhaustive]
