"""The stand-ins for `torch.nn.functional`'s losses and look-ups.

They outlive a watch, since a program may keep one, and then they only pass the call on.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .._screen.call import FUNCTIONS, of_function
from .._screen.traced import LISTENERS, TAGS, flag_like, is_traced, through_operator
from ..labels._losses import WATCHED
from ._session import Session

LISTENER = 0  # Guards are numbered from 1.
_TRACED_TYPES = ("FakeTensor", "FunctionalTensor")


def _listener() -> Any:
    """None also while a model is exported, since the file must not depend on the watch."""
    kernels = LISTENERS.get(LISTENER)
    if kernels is None or not kernels.session.is_listening:
        return None
    return None if torch.jit.is_tracing() or torch.compiler.is_exporting() else kernels


def _has_no_values(tensor: Any) -> bool:
    return is_traced() or type(tensor).__name__ in _TRACED_TYPES


def _for_loss(original: Callable[..., Any]) -> Callable[..., Any]:
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        kernels = _listener()
        call = kernels and of_function(original.__name__, args, kwargs)
        if not call or isinstance(call.outputs, torch.fx.Proxy):
            return original(*args, **kwargs)
        if not _has_no_values(call.outputs):
            return kernels.run_loss(original, call)
        safe = kernels.session.safely(through_operator, call, LISTENER) or call
        return kernels.run(original, safe.outputs, safe.labels, **safe.settings)

    return stand_in


def _for_ids(original: Callable[..., Any], first: str, second: str) -> Callable[..., Any]:
    name = original.__name__

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        kernels = _listener()
        ids = args[0] if args else kwargs.get(first)
        size = args[1] if len(args) > 1 else kwargs.get(second)
        is_table = isinstance(size, Tensor) and size.ndim == 2
        rows: Any = size.shape[0] if isinstance(size, Tensor) and is_table else size
        has_rows = isinstance(rows, int) and rows > 0
        if kernels is None or not has_rows or not isinstance(ids, Tensor):
            return original(*args, **kwargs)
        hear = _ids_through_operator if _has_no_values(ids) else kernels.hear_ids
        safe = kernels.session.safely(hear, ids, rows, name, torch.is_grad_enabled())
        kwargs.pop(first, None)
        return kernels.run(original, ids if safe is None else safe, *args[1:], **kwargs)

    return stand_in


def _ids_through_operator(ids: Tensor, rows: int, name: str, is_training: bool) -> Tensor:
    was_heard = torch.ops.wellfed.hear_ids(ids, rows, name, is_training)
    return torch.where(was_heard, ids.clamp(0, rows - 1), ids)


def _hear_ids(ids: Tensor, *rest: Any) -> Tensor:
    kernels = LISTENERS.get(LISTENER)
    if kernels is not None:
        kernels.hear_traced_ids(ids, *rest)
    return ids.new_full((), kernels is not None, dtype=torch.bool)


def _hear_mapped_ids(info: Any, axes: Any, ids: Tensor, *rest: Any) -> Any:
    return torch.ops.wellfed.hear_ids(ids.movedim(axes[0], 0), *rest), None


torch.library.define(
    "wellfed::hear_ids",
    "(Tensor ids, int rows, str name, bool is_training) -> Tensor",  # not a message
    tags=TAGS,
)
torch.library.impl("wellfed::hear_ids", "default", _hear_ids)
torch.library.register_fake("wellfed::hear_ids", flag_like)
torch.library.register_vmap("wellfed::hear_ids", _hear_mapped_ids)


def _disguised(stand_in: Any, original: Any) -> Any:
    """It pickles as the original does, and `torch.jit.script` compiles the original."""
    wraps(original)(stand_in)
    stand_in.__module__ = F.__name__
    stand_in.__prepare_scriptable__ = lambda: original
    setattr(stand_in, WATCHED, original)
    return stand_in


STAND_INS = {name: _disguised(_for_loss(loss), loss) for name, loss in FUNCTIONS.items()}
for _name, *_parameters in (
    ("embedding", "input", "weight"),
    ("embedding_bag", "input", "weight"),
    ("one_hot", "input", "num_classes"),
):
    STAND_INS[_name] = _disguised(_for_ids(getattr(F, _name), *_parameters), getattr(F, _name))
# The original has no Python for TorchScript to compile.
torch.jit._builtins._register_builtin(STAND_INS["one_hot"], "aten::one_hot")


def adopt(session: Session, names: dict[str, Any]) -> None:
    """Watch the functions that the caller has already imported by name."""
    stand_ins = {id(getattr(stand_in, WATCHED)): stand_in for stand_in in STAND_INS.values()}
    for name, value in list(names.items()):
        names[name] = stand_ins.get(id(value), value)
    session.patches.callback(_release, names)


def _release(names: dict[str, Any]) -> None:
    originals = {id(stand_in): getattr(stand_in, WATCHED) for stand_in in STAND_INS.values()}
    for name, value in list(names.items()):
        names[name] = originals.get(id(value), value)
