"""Find the package's messages, and the sentences that would escape translation."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TypeGuard

from babel.messages.extract import extract_from_file

from tools import lessons
from wellfed.checks import _shared
from wellfed.checks._catalogue import Fault, Why, catalogue

PACKAGE = lessons.ROOT / "utils/wellfed"
_SHARED = PACKAGE / "checks/_shared.py"
# For Babel: which arguments of each function are templates.
KEYWORDS = {"say": (1,), "say_count": (1, 2), "later": (1,), "NotYet": (1,)}
EXEMPTION = "# not a message"
_STATUSES = {"Not yet", "Not attempted", "Not checked", "Did not run"}
_MARKUP = re.compile(r"(?s)<style>.*</style>|</?\w[^<>]*>|[\w-]+:\S[^;]*;")
_WORDS = re.compile(r"\b[A-Za-z][a-z]+[,.:]? [a-z]+\b")


@dataclass(frozen=True)
class Message:
    english: str
    plural: str
    file: str


def part_of(path: Path) -> str:
    """Name the catalogue that holds a module's messages."""
    inside = path.relative_to(PACKAGE)
    if inside.name.startswith("_lesson_"):
        return inside.stem.lstrip("_")
    if inside.name.startswith("_clinic_"):
        return "lesson_14"
    folders = [folder.lstrip("_") for folder in inside.parent.parts[:2]]
    return "_".join(folders) or "common"


@cache
def parts() -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in sorted(PACKAGE.rglob("*.py")):
        found.setdefault(part_of(path), []).append(path)
    return found


def messages_of(part: str) -> list[Message]:
    """Each message once, in the order of the source."""
    found: dict[str, Message] = {}
    for path in parts()[part]:
        for message in _messages_in(path):
            found.setdefault(message.english, message)
    return list(found.values())


def _messages_in(path: Path) -> Iterator[Message]:
    file = path.relative_to(PACKAGE).as_posix()
    for _, wording, _, _ in extract_from_file("python", path, keywords=KEYWORDS):
        english, plural = (wording, "") if isinstance(wording, str) else wording
        yield Message(english, plural, file)
    for template in _declared_in(path):
        yield Message(template, "", file)


def _faults_in(path: Path) -> list[Fault]:
    """A finding's sentences are data, so they are read from the module itself."""
    if path.name not in ("_faults.py", "_shared.py"):
        return []
    inside = path.relative_to(PACKAGE.parent).with_suffix("")
    return catalogue(import_module(".".join(inside.parts)))


def _declared_in(path: Path) -> Iterator[str]:
    """A sentence that several checks share is translated once, in the shared module's part."""
    templates = [template for fault in _faults_in(path) for template in fault.templates()]
    if path == _SHARED:
        whys = [value for value in vars(_shared).values() if isinstance(value, Why)]
        yield from [*templates, *(template for why in whys for template in why)]
    elif templates:
        shared = set(_declared_in(_SHARED))
        yield from (template for template in templates if template not in shared)


@cache
def _declared_texts() -> set[str]:
    """All that the findings declare: their sentences, their meanings, and their wordings' names."""
    texts: set[str] = set()
    for path in PACKAGE.rglob("*.py"):
        texts.update(_declared_in(path))
        for fault in _faults_in(path):
            texts.add(fault.meaning)
            texts.update(*(it for it in (fault.evidence, fault.why) if isinstance(it, dict)))
    return texts


def escapes_of(part: str) -> Iterator[str]:
    for path in parts().get(part, []):
        declared = _declared_texts() if part.startswith("checks") else set()
        for line, advice in escapes(path.read_text(encoding="utf-8"), declared):
            yield f"{path.relative_to(PACKAGE).as_posix()}:{line}: {advice}"


def escapes(source: str, declared: Collection[str] = ()) -> Iterator[tuple[int, str]]:
    """Give the line of each sentence that no catalogue can reach, and what to do about it."""
    tree = ast.parse(source)
    lines = source.splitlines()
    yield from _said_too_early(tree)
    for node, statement in (found for top in tree.body for found in _strings(top, top)):
        text = _text_of(node)
        own_lines = lines[statement.lineno - 1 : statement.end_lineno]
        is_exempt = text in declared or any(EXEMPTION in line for line in own_lines)
        if _WORDS.search(_MARKUP.sub("<>", text)) and text not in _STATUSES and not is_exempt:
            yield node.lineno, f"pass {text[:40]!r} to say(), or mark it `{EXEMPTION}`"
    for call in filter(_is_marking, ast.walk(tree)):
        if not _is_plain(call.args[0]):
            yield call.lineno, "the template must be one literal, or a name that later() marked"
    for joined in (node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)):
        if any(map(_is_marking, ast.walk(joined))):
            yield joined.lineno, "Babel does not look inside an f-string: call say() before it"


def _is_marking(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in KEYWORDS


def _is_plain(template: ast.expr) -> bool:
    """Babel would join all the strings of an expression into one message."""
    parts = ast.walk(template)
    has_text = any(isinstance(getattr(part, "value", None), str) for part in parts)
    return isinstance(template, ast.Constant) or not has_text


def _said_too_early(node: ast.AST) -> Iterator[tuple[int, str]]:
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("say", "say_count", "listed"):
        yield node.lineno, "this runs on import, before the language is chosen: use later()"
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        children = [node.args, *getattr(node, "decorator_list", [])]
    for child in children:
        yield from _said_too_early(child)


def _strings(node: ast.AST, statement: ast.stmt) -> Iterator[tuple[ast.expr, ast.stmt]]:
    """Leave out templates and docstrings, and what only names or matches something."""
    if isinstance(node, ast.JoinedStr | ast.Constant):
        yield node, statement
    skipped = _never_shown(node)
    for child in ast.iter_child_nodes(node):
        if not any(child is other for other in skipped):
            yield from _strings(child, child if isinstance(child, ast.stmt) else statement)


def _text_of(node: ast.expr) -> str:
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_text_of, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else "{}"


def _never_shown(node: ast.AST) -> list[ast.AST | None]:
    match node:
        case ast.Expr(value=ast.Constant() as docstring):
            return [docstring]
        case ast.Raise(exc=ast.Call(func=ast.Name(id="AttributeError"))):
            return [node.exc]  # A module's __getattr__ repeats Python's own words.
        case ast.JoinedStr(values=parts):
            return [part for part in parts if isinstance(part, ast.Constant)]
        case ast.Dict(keys=keys):
            return [*keys]
        case ast.Subscript(slice=key):
            return [key]
        case ast.Compare(left=left, comparators=others):
            return [left, *others]
        case ast.Call(func=ast.Name(id=name), args=arguments) if name in KEYWORDS:
            return [*arguments[: len(KEYWORDS[name])]]
        case ast.Call(func=ast.Attribute(value=ast.Name(id="re")), args=arguments):
            return [*arguments[:1]]
    return []
