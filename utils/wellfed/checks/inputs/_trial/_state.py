"""Run a model, and leave no trace on it."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from wellfed._language import later, say


@contextmanager
def untouched(model: torch.nn.Module) -> Iterator[None]:
    """Undo what forward passes do to the model, its configs and the random generators.

    A pass may update batch statistics, settle `config.problem_type`, or stretch rotary positions.
    """
    modules: list[Any] = list(model.modules())
    configs = [vars(module)["config"] for module in modules if "config" in vars(module)]
    attributes = [vars(owner) for owner in (*modules, *configs) if hasattr(owner, "__dict__")]
    # A module keeps its buffers, children and hooks in dicts among its attributes.
    nested = [value for each in attributes for value in each.values() if isinstance(value, dict)]
    saved = [(each, dict(each)) for each in (*attributes, *nested)]
    rescaled = [(m, m.layers_are_rescaled) for m in modules if "layers_are_rescaled" in vars(m)]
    python_state, numpy_state = random.getstate(), np.random.get_state()
    devices = {p.device for p in model.parameters() if p.device.type not in ("cpu", "meta")}
    device_type = next((device.type for device in devices), "cuda")
    try:
        with torch.random.fork_rng(devices, device_type=device_type), torch.no_grad():
            for module in modules:
                _prepare(module)
            yield
    finally:
        for module, was_rescaled in rescaled:  # RWKV halves some weights while it is in eval mode.
            module.training = not was_rescaled
            module._rescale_layers()
        for current, before in saved:
            current.clear()
            current.update(before)
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _prepare(module: torch.nn.Module) -> None:
    for name, buffer in module._buffers.items():
        if buffer is not None:
            module._buffers[name] = buffer.clone()  # A pending backward may need the original.
    if getattr(module, "max_norm", None) is not None and isinstance(module, torch.nn.Embedding):
        module.weight = copy.deepcopy(
            module.weight
        )  # Such a table rewrites the rows that it reads.
    if type(module).forward is torch.nn.Embedding.forward:
        module.register_forward_pre_hook(_refuse_bad_ids)


def _refuse_bad_ids(table: Any, args: tuple) -> None:
    """Raise before a table that no rule knows can assert on a GPU."""
    if not args or not isinstance(args[0], torch.Tensor) or table.weight.ndim != 2:
        return
    ids, rows = args[0], len(table.weight)
    bad = ids[(ids < 0) | (ids >= rows)]
    if len(bad):
        message = later("It was asked for row {id}, but has rows 0 to {last}.")
        raise IndexError(say(message, id=bad[0].item(), last=rows - 1))
