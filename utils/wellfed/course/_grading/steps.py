"""Cut a notebook's code into statements, and say which names each one reads and changes."""

import ast
import builtins
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from IPython.core.inputtransformer2 import TransformerManager

from wellfed._language import say
from wellfed._messages import one_line

# These magics run their code as it stands, so it is the notebook's own.
_WRAPPER = re.compile(r"(?m)^%%(?:time|capture)\b.*|^([ \t]*)%time[ \t]+")
_BINDING = re.compile(r"(?m)^(?:def +|class +|(?=\w+ *=))(\w+)")
_SETTING = re.compile(r"\.(setup|\w*seed|set_\w+)$|^sys\.path\.")
_ONLY_SHOWS = re.compile(r"(wf|wellfed)\.|(print|display|len|type|list|sorted|sum|min|max)$")
_EXERCISE = re.compile(r"\d\d\.\d+")
_BUILTINS = set(dir(builtins))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(eq=False)
class Step:
    """A top-level statement, or the whole of a cell that is not valid Python."""

    cell: int
    code: str
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    # An import or a setting, whose effect no name shows.
    prepares: bool = False
    # Each call to wf.check: the exercise, and the code of its answer.
    checks: list[tuple[str, str]] = field(default_factory=list)
    syntax_error: str = ""
    node: ast.stmt | None = None


def steps_of(sources: dict[int, str]) -> list[Step]:
    """`sources` has the code cells, by their place in the notebook."""
    with warnings.catch_warnings(action="ignore"):
        steps = [step for cell, source in sources.items() for step in _cut(cell, source)]
    _mark_settings(steps)
    _add_changes(steps)
    return steps


def names_in(expression: str) -> set[str]:
    return {part.id for part in ast.walk(ast.parse(expression)) if isinstance(part, ast.Name)}


def _cut(cell: int, source: str) -> list[Step]:
    source = _WRAPPER.sub(r"\1", source)
    if source.lstrip().startswith("%%"):
        writes_a_file = source.lstrip().startswith("%%writefile")
        return [Step(cell, source, prepares=True)] if writes_a_file else []
    try:
        tree = ast.parse(TransformerManager().transform_cell(source), say("the cell"))
        return [_step(cell, node) for node in tree.body]
    except Exception as error:  # IPython's transformer has errors of its own for broken code.
        binds = set(_BINDING.findall(source))
        return [Step(cell, source, binds=binds, syntax_error=one_line(error))]


def _step(cell: int, node: ast.stmt) -> Step:
    code = ast.unparse(node)
    table = symtable.symtable(code, say("the cell"), "exec")
    binds = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    return Step(
        cell,
        code,
        reads={symbol.get_name() for symbol in _globals(table) if symbol.is_referenced()},
        binds=binds | _declared_global(node),
        prepares=isinstance(node, ast.Import | ast.ImportFrom),
        checks=[] if isinstance(node, _DEFINITIONS) else list(_checks(node)),
        node=node,
    )


def _globals(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in table.get_symbols() if symbol.is_global())
    for inner in table.get_children():
        yield from _globals(inner)


def _checks(node: ast.stmt) -> Iterator[tuple[str, str]]:
    for call in ast.walk(node):
        if isinstance(call, ast.Call) and _callee(call).rpartition(".")[2] == "check":
            given = dict(zip(("exercise_id", "answer"), call.args, strict=False))
            given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
            exercise = getattr(given.get("exercise_id"), "value", None)
            if isinstance(exercise, str) and _EXERCISE.fullmatch(exercise) and "answer" in given:
                yield exercise, ast.unparse(given["answer"])


def _mark_settings(steps: list[Step]) -> None:
    """`torch.manual_seed(0)` is one. `axes.set_title("Loss")` is not, as `axes` is no import."""
    imported = {name for step in steps if step.prepares for name in step.binds}
    for step in steps:
        callee = _callee(step.node.value) if isinstance(step.node, ast.Expr) else ""
        if _SETTING.search(callee) and callee.partition(".")[0] in imported:
            step.prepares = True


def _add_changes(steps: list[Step]) -> None:
    """A function's changes happen where it is used, and not where it is defined."""
    unchanged_by_calls = _BUILTINS | {
        name
        for step in steps
        if isinstance(step.node, ast.Import | ast.ImportFrom | ast.FunctionDef)
        for name in step.binds - _declared_global(step.node)
    }
    when_used: dict[str, set[str]] = {}
    for step in steps:
        if step.node is None:
            continue
        passed = set(_passed_to_calls(step.node)) - unchanged_by_calls
        changes = (passed | set(_stored_into(step.node))) & step.reads
        changes |= _declared_global(step.node)
        changes = changes.union(*(when_used.get(name, ()) for name in step.reads))
        if isinstance(step.node, _DEFINITIONS):
            # One setting of a library must not make every answer wait for a training run.
            when_used[step.node.name] = changes - unchanged_by_calls
        else:
            step.changes = changes


def _passed_to_calls(node: ast.stmt) -> Iterator[str]:
    """A call whose result is not kept is made for what it does to its object or arguments."""
    for part in ast.walk(node):
        call = part.context_expr if isinstance(part, ast.withitem) else None
        call = part.value if isinstance(part, ast.Expr) else call
        if isinstance(call, ast.Call) and not _ONLY_SHOWS.match(_callee(call)):
            yield from _owners([call.func, *call.args, *(word.value for word in call.keywords)])


def _stored_into(node: ast.stmt) -> Iterator[str]:
    parts = [part for part in ast.walk(node) if isinstance(part, ast.Attribute | ast.Subscript)]
    return _owners(part for part in parts if not isinstance(part.ctx, ast.Load))


def _owners(expressions: Iterable[ast.expr]) -> Iterator[str]:
    """`table` owns `table["a"].rows`, and `folder` owns `(folder / "a").write_text`."""
    for part in expressions:
        match part:
            case ast.Name(name):
                yield name
            case ast.Attribute(inner) | ast.Subscript(inner) | ast.Call(inner) | ast.BinOp(inner):
                yield from _owners([inner])


def _declared_global(node: ast.stmt) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def _callee(node: ast.expr) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""
