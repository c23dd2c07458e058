"""Checkers for lesson 03: prefetch and cache. They count and wait for calls, and time nothing."""

import math
import reprlib
import threading
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import tensorflow as tf

from wellfed._language import later, say, say_count
from wellfed.exercises._judging import NotYet, attempt
from wellfed.exercises._known_errors import explaining
from wellfed.exercises._tf_data import read_epoch, require_batch_size

# Only a wrong answer waits this long, at each of two stages. A right one needs milliseconds.
_PATIENCE = 3.5


def epoch_seconds(answer: Any) -> str:
    for batches, read, train in ((5, 2, 7), (8, 5, 2), (1, 2, 5), (10, 2, 2), (100, 0.25, 0.125)):
        got = _one_number(attempt(answer, batches, read, train))
        right = read + train + (batches - 1) * max(read, train)
        if math.isclose(got, right, rel_tol=1e-6):
            continue
        slower = max(read, train)
        causes = {
            read + batches * slower: say(
                "The last read has ended. How much work is left after it?"
            ),
            right + slower: say("That is one batch too many. Do you count the first one twice?"),
            read + batches * train: say(
                "The reads are the slower side here. Can the loop keep busy?"
            ),
            batches * read + train: say("The steps are the slower side here. Who sets the pace?"),
            batches * slower: say("Nearly. Can the first read, or the last step, overlap?"),
            batches * (read + train): say("That is the time when reading and training take turns."),
        }
        cause = causes.get(got) or say("Draw the two lanes, and mark where each step ends.")
        evidence = say_count(
            "For {count} batch with read={read} and train={train}, you gave {got:g} "
            "seconds, but the epoch takes {right:g}.",
            "For {count} batches with read={read} and train={train}, you gave {got:g} "
            "seconds, but the epoch takes {right:g}.",
            batches,
            read=read,
            train=train,
            got=got,
            right=right,
        )
        raise NotYet("{evidence}", cause, evidence=evidence)
    return say("The first batch pays for both sides, and each later one only for the slower side.")


def _one_number(result: Any) -> float:
    number = None if isinstance(result, list | tuple) else np.asarray(result)
    if number is None or number.ndim or number.dtype.kind not in "iuf":
        raise NotYet(
            "Return the seconds, as one number. You returned {result}.", result=reprlib.repr(result)
        )
    return float(number)


def _stage(work: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Make a Python function from int64 to int64 ready for `map`."""

    def stage(element: Any) -> Any:
        return tf.ensure_shape(tf.numpy_function(work, [element], tf.int64), element.shape)

    return stage


class _Meeting:
    """A stage that holds its first calls until `size` of them are running together."""

    def __init__(self, size: int, add: int = 0) -> None:
        self.size, self.add = size, add
        self.calls = self.running = self.most = 0
        self.lock, self.released = threading.Lock(), threading.Event()

    def work(self, element: Any) -> Any:
        with self.lock:
            self.calls += 1
            self.running += 1
            self.most = max(self.most, self.running)
        if self.most < self.size:
            self.released.wait(_PATIENCE)
        self.released.set()
        with self.lock:
            self.running -= 1
        return element + self.add


@explaining(
    {
        "less than or equal to `cycle_length`": later(
            "`interleave` has more calls than files in its cycle. Set cycle_length too."
        ),
        "NOT CONVERTIBLE TO TENSOR": later(
            "`decode` received a dataset, and not rows. Which step joins the files into one stream?"
        ),
    }
)
def fast_batches(answer: Any) -> str:
    # A parallel interleave opens up to three cycles of files, so the second case needs over six.
    for batch_size, at_once in ((4, 2), (5, 7)):
        _try_fast_batches(answer, batch_size, at_once)
    return say("The files are read together, the decodes overlap, and each takes a whole batch.")


def _try_fast_batches(answer: Any, batch_size: int, at_once: int) -> None:
    reading, decoding = _Meeting(at_once), _Meeting(at_once, add=1000)

    def rows_of(file: Any) -> tf.data.Dataset:
        return tf.data.Dataset.range(7 * file, 7 * file + 7).map(_stage(reading.work))

    options = tf.data.Options()
    options.threading.private_threadpool_size = 16
    files = tf.data.Dataset.range(14).with_options(options)
    pipeline = attempt(answer, files, rows_of, _stage(decoding.work), batch_size, at_once)
    batches = _batches(pipeline, batch_size)
    if not decoding.calls:
        raise NotYet("`decode` was never called. Apply it with `map`, and return that dataset.")
    if sorted(np.concatenate(batches)) != list(range(1000, 1098)):
        raise NotYet("The files hold 98 rows. Each should come out once, decoded once.")
    if (short := sum(len(batch) < batch_size for batch in batches)) > 1:
        raise NotYet(
            "{short} batches are short, which costs extra calls of `decode`.\n"
            "Do you batch each file by itself, before the files are joined?",
            short=short,
        )
    if decoding.calls > len(batches):
        raise NotYet(
            "`decode` was called {calls} times for {batches} batches.\n"
            "What are the elements that reach your `map`?",
            calls=decoding.calls,
            batches=len(batches),
        )
    if reading.most < at_once:
        raise NotYet(
            "With at_once={at_once}, the most files being read together was {most}.\n"
            "`interleave` needs both that many files in its cycle and that many parallel calls.",
            at_once=at_once,
            most=reading.most,
        )
    if decoding.most < at_once:
        raise NotYet(
            "With at_once={at_once}, the most decodes running together was {most}.\n"
            "How many calls may your `map` make at the same time?",
            at_once=at_once,
            most=decoding.most,
        )


def _batches(pipeline: Any, batch_size: int) -> list[np.ndarray]:
    batches = read_epoch(pipeline, most=200)
    if not batches or any(np.ndim(batch) != 1 for batch in batches):
        raise NotYet("The elements are not batches of rows. There should be one batch step.")
    require_batch_size(batches, batch_size)
    return batches


class _Pictures:
    """A picture is one number. Its last three digits name it, and each stage adds to the others."""

    LOADED, AUGMENTED = 1000, 1_000_000

    def __init__(self) -> None:
        self.loads: list[int] = []
        self.draws = count(1)

    def load(self, path: Any) -> Any:
        self.loads.append(path)
        return path + self.LOADED

    def augment(self, picture: Any) -> Any:
        return picture + self.AUGMENTED * next(self.draws)


def training_batches(answer: Any) -> str:
    for rows, batch_size in ((90, 20), (403, 32)):
        pictures = _Pictures()
        load, augment = _stage(pictures.load), _stage(pictures.augment)
        paths = tf.data.Dataset.range(rows).map(lambda row: tf.as_string(row))
        pipeline = attempt(answer, paths, _from_name(load), augment, batch_size)
        first, second = (_batches(pipeline, batch_size) for _ in range(2))
        _require_work_done_once(pictures, rows, np.concatenate(first), np.concatenate(second))
        _require_new_order([b % 1000 for b in first], [b % 1000 for b in second], rows)
        _require_prefetch(pipeline)
    return say(
        "Each picture is loaded once, each epoch is new, and the next batch is made in advance."
    )


def _from_name(load: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda path: load(tf.strings.to_number(path, tf.int64))


def _require_work_done_once(pictures: _Pictures, rows: int, first: Any, second: Any) -> None:
    if sorted(first % pictures.AUGMENTED - pictures.LOADED) != list(range(rows)):
        raise NotYet(
            "An epoch should give each of the {rows} pictures once. Is a batch dropped?", rows=rows
        )
    if first.min() < pictures.AUGMENTED:
        raise NotYet("The pictures are not augmented. Apply `augment` with `map`.")
    if len(set(first // pictures.AUGMENTED)) < rows:
        raise NotYet("`augment` received whole batches. It takes one picture at a time.")
    if len(pictures.loads) > rows:
        raise NotYet(
            "In two epochs, {rows} pictures were loaded {loads} times.\n"
            "A cache saves only the steps that come before it.",
            rows=rows,
            loads=len(pictures.loads),
        )
    if set(first) == set(second):
        raise NotYet(
            "Every picture has the same augmentation in both epochs.\n"
            "Which of your steps run only once?"
        )


def _require_new_order(first: list[Any], second: list[Any], rows: int) -> None:
    order = np.concatenate(first)
    if np.array_equal(order, np.concatenate(second)):
        raise NotYet(
            "Both epochs began with the pictures {start}.\n"
            "Is there a shuffle, and does it still run once the cache is full?",
            start=order[:5].tolist(),
        )
    if set(map(frozenset, first)) == set(map(frozenset, second)):
        raise NotYet("The same pictures share a batch in both epochs. Shuffle before you batch.")
    # With a full buffer, a third of the first 100 come from the last third of storage.
    if rows > 300 and (order[:100] >= 2 * rows / 3).sum() < 6:
        raise NotYet("The order is still nearly the stored one. How large is the shuffle's buffer?")


def _require_prefetch(pipeline: Any) -> None:
    # Calls cannot show this, since shuffle and a parallel map also read ahead.
    if _last_step(pipeline) != "PrefetchDataset":
        raise NotYet(
            "The batches are right, but the next one is not prepared during a training step.\n"
            "Which step works ahead, and is it the last one?"
        )


def _last_step(pipeline: tf.data.Dataset) -> str:
    """Name the operation that ends the pipeline's graph, apart from any `with_options`."""
    serialized = tf.raw_ops.DatasetToGraphV2(
        input_dataset=tf.data.experimental.to_variant(pipeline),
        external_state_policy=1,  # Do not warn about the stages that call Python.
    )
    nodes = {node.name: node for node in tf.compat.v1.GraphDef.FromString(serialized.numpy()).node}
    node = next(node for node in nodes.values() if node.op == "_Retval")
    while node.op in ("_Retval", "OptionsDataset"):
        node = nodes[node.input[0]]
    return node.op


CHECKERS = {"03.1": epoch_seconds, "03.2": fast_batches, "03.3": training_batches}
