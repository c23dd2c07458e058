"""The labels and answer positions of a batch, against the model's own head and loss."""

from collections.abc import Iterator

import numpy as np

from wellfed._language import say

from .._class_ids import out_of_range
from .._evidence import cite, dtype_name
from ..report import Finding
from . import _faults as faults
from . import _language
from ._batch import ANSWERS, Inputs


def labels(inputs: Inputs) -> Iterator[Finding]:
    if "labels" not in inputs.values or not inputs.judges_labels:
        return
    values = inputs.values["labels"]
    bad = ~np.isfinite(values)
    if bad.any():
        yield faults.LABELS_NOT_FINITE.found(why="empty cell", **cite("labels", values, bad))
    is_lenient = inputs.head == "rows" and inputs.forward_has("labels >= 0")
    if is_lenient and not inputs.config.problem_type:
        yield from _for_deberta(inputs, values)
        return
    if finding := _form(inputs):
        if inputs.own_forward:  # It may have a loss of its own.
            inputs.skipped.append(
                say("The labels do not suit the usual loss, and were not judged.")
            )
        else:
            yield finding
        return
    if np.issubdtype(values.dtype, np.floating):
        return
    counted = values >= 0 if inputs.head == "transcripts" else values != _ignored(inputs)
    bad = counted & ((values < 0) | (values >= _classes(inputs)))
    if bad.any():
        yield from _out_of_range(inputs, values, bad)
        return
    predicted = counted[:, 1:] if inputs.head == "next words" else counted
    if not predicted.any() and inputs.head != "transcripts":
        ignored = faults.ALL_LABELS_IGNORED.found(evidence="head", why="head", total=values.size)
        explained = _language.nothing_taught(inputs) if inputs.has_text else None
        yield explained or ignored
    if inputs.head == "next words" and "input_ids" in inputs.values:
        yield from _shifted(inputs, values, counted)
        yield from _eos_not_taught(inputs, values, counted)
    if inputs.head in ("targets", "transcripts"):
        yield from _padded_targets(inputs, values)
    elif inputs.head in ("tokens", "words", "next words"):
        yield from _on_padding(inputs, values, counted)


def _for_deberta(inputs: Inputs, values: np.ndarray) -> Iterator[Finding]:
    """Its classifier takes labels of any type, and leaves out the rows with a negative one."""
    rows, classes = inputs.rows, inputs.config.num_labels
    if values.shape not in ((rows,), (rows, classes)):
        dtype = dtype_name(inputs.fields["labels"])
        yield faults.LABEL_SHAPE.found(
            evidence="head", why="per row", dtype=dtype, shape=values.shape, needed=(rows,)
        )
    elif classes > 1 and values.ndim == 1 and (values.max() >= classes or (values == -1).all()):
        yield out_of_range(values, classes, evidence="head")
    elif classes > 1 and values.min() < 0:
        inputs.checked.append(say("This head leaves out the rows whose label is negative."))


def _ignored(inputs: Inputs) -> int:
    if inputs.head == "pixels":
        return getattr(inputs.config, "semantic_loss_ignore_index", 255)
    ignored = inputs.given.get("ignore_index")
    return ignored if isinstance(ignored, int) else -100


def _are_token_ids(inputs: Inputs) -> bool:
    return inputs.predicts_words or inputs.head in ("targets", "transcripts")


def _classes(inputs: Inputs) -> int:
    if inputs.head == "choices":
        return inputs.shape[1]
    if not _are_token_ids(inputs):
        return inputs.config.num_labels
    outputs = getattr(inputs.core.get_output_embeddings(), "out_features", None)
    return outputs or inputs.config.get_text_config().vocab_size


def _out_of_range(inputs: Inputs, values: np.ndarray, bad: np.ndarray) -> Iterator[Finding]:
    classes = _classes(inputs)
    if not _are_token_ids(inputs):
        yield out_of_range(values, classes, ignore=_ignored(inputs), evidence="head")
        return
    if values[bad].max() < 0:
        why = "marker in a model"
    elif inputs.predicts_words and _are_bad_ids(inputs, values, bad):
        return  # The finding on input_ids covers them.
    else:
        why = "token ids"
    cited = cite("labels", values, bad)
    yield faults.LABEL_OUT_OF_RANGE.found(evidence="head", why=why, last=classes - 1, **cited)


def _are_bad_ids(inputs: Inputs, values: np.ndarray, bad: np.ndarray) -> bool:
    ids = inputs.values.get("input_ids")
    are_copies = ids is not None and np.array_equal(values[bad], ids[bad])
    is_image = values[bad] == getattr(inputs.config, "image_token_id", None)
    has_no_row = inputs.words is not None and values[bad].max() >= len(inputs.words.weight)
    return are_copies and has_no_row and not is_image.any()


def _form(inputs: Inputs) -> Finding | None:
    tensor = inputs.fields["labels"]
    shape, dtype = tuple(tensor.shape), dtype_name(tensor)
    takes, shapes = _head_takes(inputs, shape)
    if shape not in shapes:
        return faults.LABEL_SHAPE.found(
            evidence="head",
            why=_why_misshapen(inputs, takes),
            dtype=dtype,
            shape=shape,
            needed=shapes[0],
            classes=inputs.config.num_labels,
            num_classes=shape[-1] if shape else None,
        )
    takes_ids = takes in ("per token", "per row", "per pixel")
    whole_types = ("int32", "int64") if inputs.head == "transcripts" else ("int64",)
    dtype_fits = dtype in whole_types if takes_ids else tensor.is_floating_point()
    if not dtype_fits:
        why = "ids" if takes == "per pixel" else takes
        return faults.LABEL_DTYPE.found(evidence="head", why=why, dtype=dtype)
    flattens = inputs.head == "targets" and inputs.forward_has(r"labels\.view\(")
    if flattens or inputs.head in ("tokens", "words"):
        try:
            tensor.view(-1)
        except RuntimeError:
            return faults.LABEL_LAYOUT.found()
    return None


def _why_misshapen(inputs: Inputs, takes: str) -> str:
    values = inputs.values["labels"]
    if takes == "per pixel":
        return "row content"
    is_table = values.ndim == 2 and len(values) == inputs.rows and values.shape[1] > 1
    if inputs.head != "rows" or not is_table:
        return takes
    are_hot = np.isin(values, (0, 1)).all()
    if inputs.has_text and values.shape == inputs.shape and not are_hot:
        return "token labels"
    if takes == "scores" or (are_hot and values.shape[1] != inputs.config.num_labels):
        return "other head"
    return "hot rows" if are_hot and values.dtype.kind == "i" else takes


def _head_takes(inputs: Inputs, shape: tuple[int, ...]) -> tuple[str, list[tuple]]:
    """Return the kind of labels that the head takes, and their shapes, the usual one first."""
    rows = inputs.rows
    if inputs.head in ("targets", "transcripts"):
        return "per token", [(rows, shape[-1] if shape else 1)]
    if inputs.head == "pixels":  # The head resizes its output to any height and width.
        size = shape[1:] if len(shape) == 3 else next(iter(inputs.media.values())).shape[-2:]
        return "per pixel", [(rows, *size)]  # not a message
    if inputs.head == "choices":
        return "per row", [(rows,)]
    if inputs.head != "rows":
        return "per token", [inputs.shape]
    task, width = _problem_type(inputs), inputs.config.num_labels
    if task == "single_label_classification":
        return "per row", [(rows,), (rows, 1)]
    if width != 1:
        return "scores", [(rows, width)]
    if task == "regression":
        return "one output", [(rows, 1), (rows,)]
    return "one output", [(rows, 1)]


def _problem_type(inputs: Inputs) -> str:
    """A classifier's task, guessed as transformers does if the config names none."""
    if not inputs.forward_has("problem_type|loss_function"):  # As in most models of sound.
        return "single_label_classification"
    if inputs.config.problem_type:
        return inputs.config.problem_type
    if inputs.config.num_labels == 1:
        return "regression"
    if dtype_name(inputs.fields["labels"]) in ("int64", "int32"):
        return "single_label_classification"
    return "multi_label_classification"


def _shifted(inputs: Inputs, values: np.ndarray, counted: np.ndarray) -> Iterator[Finding]:
    ids = inputs.values["input_ids"]
    differs = counted & (values != ids)
    differs[:, -1] = False  # The last token has no next one.
    next_ids = np.roll(ids, -1, axis=1)
    if differs.sum() > 2 and np.array_equal(values[differs], next_ids[differs]):
        yield faults.LABELS_SHIFTED.found(**cite("labels", values, differs))


def _eos_not_taught(inputs: Inputs, values: np.ndarray, counted: np.ndarray) -> Iterator[Finding]:
    if inputs.attended is None:
        return
    ends = np.isin(inputs.values["input_ids"], inputs.special("eos")) & inputs.attended
    follows_counted = np.zeros_like(counted)
    follows_counted[:, 1:] = counted[:, :-1]
    lost = ends & ~counted & follows_counted
    taught = (ends & counted)[:, 1:]
    if lost.any() and not taught.any():
        ids = inputs.values["input_ids"]
        pads = ids[~inputs.attended].tolist() or inputs.special("pad")
        why = "usual" if np.isin(ids[lost], pads).any() else "other pad"
        yield faults.EOS_NOT_TAUGHT.found(why=why, **cite("labels", values, lost))


def _on_padding(inputs: Inputs, values: np.ndarray, counted: np.ndarray) -> Iterator[Finding]:
    if inputs.attended is None:
        return
    bad = counted & ~inputs.attended
    if bad.any():
        yield faults.LABELS_ON_PADDING.found(**cite("labels", values, bad))


def _padded_targets(inputs: Inputs, values: np.ndarray) -> Iterator[Finding]:
    """These labels have no mask of their own, so a run of the pad id at an end is the sign."""
    pads = inputs.special("pad")
    is_pad = np.isin(values, pads)
    right = np.flip(np.logical_and.accumulate(np.flip(is_pad, -1), -1), -1)
    left = np.logical_and.accumulate(is_pad, -1)
    # One of them is real where the pad token also ends a text, and some decoders start with it.
    real = 1 if set(pads) & set(inputs.special("eos")) else 0
    bad = right & (right.cumsum(-1) > real) | left & (left.sum(-1, keepdims=True) > 1)
    if bad.any():
        cited = cite("labels", values, bad)
        yield faults.LABELS_ON_PADDING.found(evidence="targets", why="targets", **cited)


def answers(inputs: Inputs) -> Iterator[Finding]:
    if not inputs.has_text or not all(name in inputs.values for name in ANSWERS):
        return
    rows = inputs.shape[0]
    for name in ANSWERS:
        shape = inputs.values[name].shape
        if shape not in ((rows,), (rows, 1)):
            yield faults.LABEL_SHAPE.found(
                evidence="answers", why="answers", name=name, shape=shape, needed=(rows,)
            )
    spans = {name: inputs.values[name].ravel() for name in ANSWERS}
    yield from _answers_outside(spans, tokens=inputs.shape[-1])
    if inputs.attended is not None:
        for name, positions in spans.items():
            bad = ~inputs.attended[range(rows), positions]
            if bad.any():
                yield faults.ANSWER_ON_PADDING.found(**cite(name, positions, bad))
    starts, ends = spans.values()
    bad = starts > ends
    if bad.any():
        yield faults.ANSWER_REVERSED.found(**cite("start_positions", starts, bad))


def _answers_outside(spans: dict[str, np.ndarray], tokens: int) -> Iterator[Finding]:
    findings = []
    for name, positions in spans.items():
        bad = (positions < 0) | (positions >= tokens)
        if bad.any():
            all_skipped = positions.min() >= tokens
            finding = faults.ANSWER_OUTSIDE.found(
                why="all skipped" if all_skipped else "usual",
                is_error=all_skipped,
                last=tokens - 1,
                **cite(name, positions, bad),
            )
            findings.append(finding)
    yield from sorted(findings, key=lambda finding: finding.severity)


GROUPS = (labels, answers)
