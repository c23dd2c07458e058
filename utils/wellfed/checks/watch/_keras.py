"""Attach to Keras. The first steps of `fit` run eagerly, where the checks can read them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from wellfed._language import say

from .._class_ids import out_of_range
from .._place import users_lines
from ..labels import check_labels
from ..report import Finding
from ._ids import outside_table
from ._keras_batches import Batches
from ._keras_graph import Trap, are_bad
from ._session import READ_EVERY, Session
from ._steps import Step


def attach(session: Session) -> None:
    fits = _Fits(session, Batches(session))
    patches = session.patches
    patches.wrap(keras.losses.Loss, "__call__", fits.call_loss)
    patches.wrap(keras.layers.Embedding, "call", fits.look_up)
    patches.wrap(keras.Model, "make_train_function", partial(fits.make, "train_function"))
    patches.wrap(keras.Model, "make_test_function", partial(fits.make, "test_function"))
    for method in ("fit", "evaluate"):
        patches.wrap(keras.Model, method, partial(fits.run, method))
    session.flushes.append(fits.flush)


class _Fits:
    def __init__(self, session: Session, batches: Batches) -> None:
        self._session, self._batches = session, batches
        self._step: Step | None = None  # while Keras runs one
        self._last = Step(None, 1, True, False)  # of the latest loss, also outside `fit`
        self._calls: Counter[Any] = Counter()
        # Each `fit` or `evaluate` numbers its steps from 1, and so subtracts the earlier calls.
        self._starts: dict[Any, int] = {}
        self._latest: dict[Any, tuple[Step, int]] = {}
        self._traps: dict[Any, tuple[Trap, int, Callable[..., list[Finding]]]] = {}
        self._function: Any = None
        self._losses: defaultdict[Any, set[int]] = defaultdict(set)  # in each traced step

    def run(self, method: str, original: Any, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        outer, self._starts = self._starts, {}
        try:
            with self._batches.of(method, args, kwargs):
                result = original(model, *args, **kwargs)
        finally:
            self._starts = outer
        self._session.safely(self.flush)
        return result

    def make(self, name: str, original: Any, model: Any, force: bool = False) -> Any:
        """Keras keeps its traced step, which must not pass into a watch or out of it."""
        if type(model.distribute_strategy).__name__ != "_DefaultDistributionStrategy":
            self._session.skip(say("A Keras model with a distribution strategy was not watched."))
            return original(model, force=force)
        if getattr(getattr(model, name, None), "func", None) == self._take_step and not force:
            return getattr(model, name)
        result = original(model, force=True)
        setattr(model, name, partial(self._take_step, getattr(model, name), model, name))
        self._session.patches.callback(setattr, model, name, None)
        return result

    def _take_step(self, function: Any, model: Any, name: str, iterator: Any) -> Any:
        session, config = self._session, tf.config
        if model.steps_per_execution == 1:
            iterator = self._batches.pass_on(iterator)
        done = self._calls[function]
        self._calls[function] += model.steps_per_execution
        is_early = done < session.steps.early
        line = next(iter(users_lines()), None)
        start = self._starts.setdefault(function, done)
        self._step = Step(line, done - start + 1, name == "train_function", is_early)
        self._latest[function] = self._step, start
        self._function, stops = function, session.stops
        was_eager = config.functions_run_eagerly()
        config.run_functions_eagerly(was_eager or is_early)
        try:
            logs = function(iterator)
        except StopIteration:
            self._calls[function] = done
            raise
        except Exception:
            if session.stops is not stops:  # A layer rewords the errors that pass through it.
                raise session.stops[-1] from None
            raise
        finally:
            self._step = None
            config.run_functions_eagerly(was_eager)
        session.seen["losses"] += len(self._losses[function]) * model.steps_per_execution
        if self._calls[function] // READ_EVERY > done // READ_EVERY:
            session.safely(self.flush)
        return logs

    def call_loss(
        self, original: Any, loss: Any, /, y_true: Any, y_pred: Any, *args: Any, **kwargs: Any
    ) -> Any:
        safe = self._session.safely(self._hear_loss, loss, y_true, y_pred)
        labels = y_true if safe is None else safe
        try:
            return original(loss, labels, y_pred, *args, **kwargs)
        except Exception:
            if tf.executing_eagerly():
                self._session.safely(self._judge, loss, y_true, y_pred, self._step or self._last)
            raise

    def _hear_loss(self, loss: Any, labels: Any, outputs: Any) -> Any:
        if not tf.executing_eagerly():
            if self._step is None:
                return None
            self._losses[self._function].add(id(loss))
        else:
            self._session.seen["losses"] += 1
            self._last = self._step or self._session.steps.count(type(loss).__name__, True)
            if self._last.is_early:
                self._judge(loss, labels, outputs, self._last)
                return None
        if getattr(loss, "fn", None) is not keras.losses.sparse_categorical_crossentropy:
            return None
        settings = loss._fn_kwargs
        classes, ignore = outputs.shape[settings.get("axis", -1)], settings.get("ignore_class")
        explain = partial(_outside_classes, classes=classes, ignore=ignore)
        return self._screen(loss, labels, (classes, ignore, 0), explain)

    def _judge(self, loss: Any, labels: Any, outputs: Any, step: Step) -> None:
        if type(loss).__name__ == "LossFunctionWrapper":  # What `compile` makes of a name.
            loss = partial(loss.fn, **loss._fn_kwargs)
        try:
            report = check_labels(outputs, labels, loss=loss)
        except TypeError:
            name = getattr(getattr(loss, "func", type(loss)), "__name__", type(loss).__name__)
            self._session.skip(say("No rule judges the loss {name}.", name=name))
            return
        if stops := [x for x in report.findings if x.code == "label-out-of-range"]:
            self._session.stop(stops, step)
        self._session.tell(report.findings, step)
        self._session.note(report)

    def look_up(self, original: Any, layer: Any, /, inputs: Any) -> Any:
        safe = self._session.safely(self._hear_ids, layer, inputs)
        return original(layer, inputs if safe is None else safe)

    def _hear_ids(self, layer: Any, ids: Any) -> Any:
        if self._step is None or not isinstance(ids, tf.Tensor):
            return None
        rows = layer.input_dim
        # Keras counts a negative id from the end of the table.
        return self._screen(layer, ids, (rows, None, -rows), partial(outside_table, rows=rows))

    def _screen(self, owner: Any, ids: Any, bounds: Any, explain: Any) -> Any:
        """Stop at once if the ids can be read. In a graph, return harmless ones."""
        step = self._step or self._last
        if bounds[0] is None:
            return None
        if tf.executing_eagerly():
            if np.any(are_bad(ids, *bounds)):
                self._session.stop(explain(np.asarray(ids)), step)
            return None
        # A shared layer is called several times in a step, so each call has a trap of its own.
        graph = tf.compat.v1.get_default_graph()
        graph.add_to_collection(f"wellfed {id(owner)}", 0)
        key = (self._function, id(owner), len(graph.get_collection(f"wellfed {id(owner)}")))
        if key not in self._traps:
            untrapped = self._latest[self._function][1] + step.number - 1
            self._traps[key] = Trap(*bounds), untrapped, explain
        return self._traps[key][0].disarm(ids)

    def flush(self) -> None:
        faults = []
        for (function, _, _), (trap, untrapped, explain) in self._traps.items():
            if fault := trap.read():
                count, ids = fault
                latest, start = self._latest[function]
                step = latest._replace(number=untrapped + count - start)
                faults.append((step, explain(ids)))
        if faults:
            step, findings = min(faults, key=lambda fault: fault[0].number)
            self._session.stop(findings, step)


def _outside_classes(labels: np.ndarray, classes: int, ignore: int | None) -> list[Finding]:
    return [out_of_range(labels, classes, ignore=ignore, ignore_option="ignore_class")]
