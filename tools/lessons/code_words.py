"""The words of a lesson's code that an edition translates: comments, and what a picture draws."""

import ast
import io
import json
import re
import tokenize
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import wellfed as wf

COMMENT, DRAWN = "comment", "drawn"
_FENCE = re.compile(r"(?s)(?<=```python\n).*?(?=```)")
# Colab and ruff read these comments. Of a form's title, the words are translated.
_COMMENT = re.compile(r"# (?!noqa|@param|fmt:)(?:@title )?(?P<words>.*[A-Za-z]{2}.*)")
_LITERAL = re.compile(r'''(?P<prefix>f?)(?P<quote>"""|"|')(?P<words>.*)(?P=quote)''', re.DOTALL)
_CONTROLS = {"style"}


@dataclass(frozen=True)
class Phrase:
    """Words to translate, as the source spells them, and the characters that they take up."""

    kind: str
    english: str
    start: int
    end: int


def key(kind: str, english: str) -> str:
    """gettext's key for a message with a context."""
    return f"{kind}\x04{english}"


def phrases(source: str, draws: Collection[str] = ()) -> list[Phrase]:
    """`draws` names the strings that reach a picture from outside the call to `wf.show`."""
    found = sorted([*_comments(source), *_strings(source, draws)], key=lambda it: it.start)
    names = {phrase.english for phrase in found if phrase.kind == DRAWN}
    for mark in set(draws) - names:
        if not (_is_data(mark) and mark in source):
            raise ValueError(f"`draws` has {mark!r}, which is no string of this cell:\n{source}")
    return found


def words(source: str, draws: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    """The kind and the English of all that a cell needs translated."""
    for phrase in phrases(source, draws):
        yield phrase.kind, phrase.english
    for mark in filter(_is_data, draws):
        yield from ((DRAWN, name) for name in _names(mark))


def solution_words(markdown: str) -> Iterator[tuple[str, str]]:
    for block in _FENCE.findall(markdown):
        yield from ((phrase.kind, phrase.english) for phrase in _comments(block))


def translate(source: str, draws: Collection[str], translations: Mapping[str, str]) -> str:
    source = _replace(source, phrases(source, draws), translations)
    for mark in filter(_is_data, draws):
        names = [translations.get(key(DRAWN, name), name) for name in _names(mark)]
        if names != _names(mark):
            source = source.replace(mark, json.dumps(names, ensure_ascii=False))
    return source


def translate_solutions(markdown: str, translations: Mapping[str, str]) -> str:
    """Translate the comments in the Python blocks of a Markdown cell."""
    return _FENCE.sub(lambda it: _replace(it[0], list(_comments(it[0])), translations), markdown)


def with_language(source: str, language: str) -> str:
    def add_language(call: re.Match[str]) -> str:
        arguments = filter(None, [call[1], f'lang="{language}"'])
        return f"wf.setup({', '.join(arguments)})"

    return re.sub(r"(?m)^wf\.setup\((.*?)\)", add_language, source)


def _replace(source: str, found: list[Phrase], translations: Mapping[str, str]) -> str:
    for phrase in reversed(found):
        translation = translations.get(key(phrase.kind, phrase.english), phrase.english)
        source = source[: phrase.start] + translation + source[phrase.end :]
    return source


def _is_data(mark: str) -> bool:
    return mark.startswith("wf.data.")


def _names(mark: str) -> list[str]:
    return list(getattr(wf.data, mark.removeprefix("wf.data.")))


def _comments(source: str) -> Iterator[Phrase]:
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT and (comment := _COMMENT.fullmatch(token.string)):
            row, column = token.start
            start = _line_start(lines, row) + column + comment.start("words")
            yield Phrase(COMMENT, comment["words"], start, start + len(comment["words"]))


def _strings(source: str, draws: Collection[str]) -> Iterator[Phrase]:
    tree = ast.parse(source)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    pictures = [call for call in calls if ast.unparse(call.func).startswith("wf.show.")]
    in_pictures = {id(literal) for call in pictures for literal in _drawn_by(call)}
    for node in _literals(tree):
        spelt = _LITERAL.fullmatch(ast.get_source_segment(source, node) or "")
        if spelt is None:
            continue
        text = spelt["words"]
        has_words = re.search(r"[A-Za-z]{2}", re.sub(r"\{.*?\}", "", text))
        if text in draws or (has_words and id(node) in in_pictures):
            start = _start_of(node, source) + spelt.start("words")
            yield Phrase(DRAWN, text, start, start + len(text))


def _literals(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.JoinedStr | ast.Constant):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _literals(child)


def _drawn_by(node: ast.AST) -> Iterator[ast.expr]:
    """A string that picks a field, is compared, or goes to another function, is not drawn."""
    match node:
        case ast.JoinedStr() | ast.Constant():
            yield node
        case ast.Subscript() | ast.Compare():
            return
        case ast.keyword(arg=name) if name in _CONTROLS:
            return
        case ast.Call(func=function) if not ast.unparse(function).startswith("wf.show."):
            return
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _drawn_by(child)


def _start_of(node: ast.expr, source: str) -> int:
    """Python counts a node's column in bytes."""
    lines = source.split("\n")
    before = lines[node.lineno - 1].encode()[: node.col_offset].decode()
    return _line_start(lines, node.lineno) + len(before)


def _line_start(lines: list[str], row: int) -> int:
    return sum(len(line) + 1 for line in lines[: row - 1])
