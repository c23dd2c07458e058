"""Where the course's `data/` and `notebooks/` folders are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "_course"

# A wheel carries the folders inside the package; a checkout has them at its root.
COURSE = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parents[1]
