"""The language that the package speaks, and the one place where a template becomes text."""

import gettext
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

LOCALE = Path(__file__).with_name("locale")
DOMAIN = "wellfed"
ENGLISH = "en"
# The choice lives in the environment, so that a loader's workers speak the same language.
_VARIABLE = "_WELLFED_LANG"


def languages() -> list[str]:
    compiled = LOCALE.glob(f"*/LC_MESSAGES/{DOMAIN}.mo")
    return [ENGLISH, *sorted(path.parents[1].name.replace("_", "-") for path in compiled)]


def current() -> str:
    return os.environ.get(_VARIABLE, ENGLISH)


def use(language: str) -> None:
    if language not in languages():
        known = listed(repr(name) for name in languages())
        raise ValueError(
            say("lang takes one of {known}, not {lang!r}.", known=known, lang=language)
        )
    if language == ENGLISH:
        os.environ.pop(_VARIABLE, None)
    else:
        os.environ[_VARIABLE] = language


@contextmanager
def speaking(language: str) -> Iterator[None]:
    before = current()
    use(language)
    try:
        yield
    finally:
        use(before)


def say(template: str, /, **facts: Any) -> str:
    """Translate a template, and fill it in. A fact is never read as a template.

    >>> with speaking("zh-CN"):
    ...     print(say("Fix: {fix}", fix="{0}"))
    修复：{0}
    """
    return _catalogue(current()).gettext(template).format(**facts)


def say_count(singular: str, plural: str, count: int, /, **facts: Any) -> str:
    """As `say`, with the wording that fits `count`, which fills in `{count}`."""
    template = _catalogue(current()).ngettext(singular, plural, int(count))
    return template.format(count=count, **facts)


def later(template: str) -> str:
    """Mark a template for the catalogues. `say` translates it when the time comes."""
    return template


def listed(items: Iterable[object]) -> str:
    """Join the items of a list, with the language's own comma."""
    return say(", ").join(map(str, items))


def sentences(*parts: str) -> str:
    """Join whole sentences. Chinese puts no space after its full stop."""
    text = ""
    for part in filter(None, parts):
        needs_space = text and not text.endswith(("。", "？", "！"))
        text += f" {part}" if needs_space else part
    return text


@cache
def _catalogue(language: str) -> gettext.NullTranslations:
    if language == ENGLISH:
        return gettext.NullTranslations()
    return gettext.translation(DOMAIN, LOCALE, [language.replace("-", "_")])
