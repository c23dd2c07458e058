"""The keys, types and shapes of a batch. A rule may assume that those above it found nothing."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from wellfed._language import listed, say

from .._evidence import dtype_name
from ..report import Finding, Report
from . import _faults as faults
from ._batch import ANSWERS, DECODER, FIELDS, IDS, MEDIA, Inputs

# What the library reads from **kwargs. Listed here so that every version gives one verdict.
_OPTIONS = """cache cache_position cu_seq_lens_k cu_seq_lens_q ignore_index is_causal max_length_k
max_length_q num_items_in_batch output_attentions output_hidden_states output_router_logits
past_key_values position_ids return_dict seq_idx shift_labels use_cache interpolate_pos_encoding"""
# Given no decoder_input_ids, these models make them from input_ids.
_DENOISERS = ("bart", "bigbird_pegasus", "fsmt", "led", "mbart", "mvp", "plbart")
_LABELS = ("labels", *ANSWERS)


def check_form(inputs: Inputs) -> list[Finding]:
    """Report every fault in the keys. If none is an error, go on to the first in the tensors."""
    findings = list(_keys(inputs))
    if not Report(findings).ok:
        return findings
    for finding in _tensors(inputs):
        findings.append(finding)
        if finding.severity == "error":
            break
    return findings


def _keys(inputs: Inputs) -> Iterator[Finding]:
    batch, model = inputs.batch, type(inputs.model).__name__
    if not isinstance(batch, Mapping) or not all(isinstance(key, str) for key in batch):
        yield faults.NOT_A_DICT.found(type=type(batch).__name__)
        return
    if not batch:
        yield faults.EMPTY_BATCH.found(evidence="no fields", why="trainer")
        return
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inputs.parameters.values())
    known = {*inputs.takes, *_OPTIONS.split()} if takes_any else set(_named(inputs))
    missing = _missing(inputs, known)
    wanted = {name for name in known if name in (*FIELDS, *MEDIA, *missing)} | set(inputs.extras)
    absent = wanted - set(batch)
    for key, value in batch.items():
        if key in known or value is None:
            continue
        matches = difflib.get_close_matches(key, absent, n=1, cutoff=0.8)
        meant = matches[0] if matches else None
        if not takes_any or meant in missing:
            why = "misspelled" if meant else "spare"
            yield faults.UNKNOWN_KEY.found(why=why, model=model, key=key, meant=meant)
            missing = [name for name in missing if name != meant]
        elif meant or not (inputs.own_forward or _is_spare_segment(inputs, key)):
            why = _why_ignored(key, meant)
            yield faults.IGNORED_KEY.found(why=why, model=model, key=key, meant=meant)
    if missing:
        present = _present(batch)
        yield faults.MISSING_INPUT.found(model=model, missing=_all_of(missing), present=present)
    elif {"input_ids", "inputs_embeds"} <= set(inputs.fields) and not inputs.own_forward:
        yield faults.TWO_INPUTS.found()
    elif _lacks_targets(inputs):
        why = "targets" if inputs.head == "targets" else "decoder"
        needed = "labels" if inputs.head == "targets" else "decoder_input_ids"
        yield faults.MISSING_INPUT.found(why=why, missing=needed, present=_present(batch))


def _lacks_targets(inputs: Inputs) -> bool:
    if inputs.decoder is None or inputs.generate or inputs.own_forward:
        return False
    if inputs.head != "targets" and not inputs.classes[0].__name__.endswith("Model"):
        return False
    sources = ["decoder_input_ids", "decoder_inputs_embeds"]
    if inputs.head == "targets":
        sources.append("labels")
    is_given = any(inputs.given.get(name) is not None for name in sources)
    return not is_given and inputs.config.model_type not in _DENOISERS


def _named(inputs: Inputs) -> dict[str, Any]:
    """The parameters of `forward`, without *args and **kwargs."""
    parameters = inputs.parameters.values()
    return {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _missing(inputs: Inputs, known: set[str]) -> list[str]:
    required = [name for name, p in _named(inputs).items() if p.default is p.empty]
    missing = [name for name in required if name not in inputs.batch]
    main = inputs.core.main_input_name
    given = [name for name, value in inputs.given.items() if value is not None and name in known]
    stand_ins = [name for name in given if name.endswith(("_embeds", "_embeddings", "_outputs"))]
    # Where ids come first, an image only adds to them; but an encoder may take sound instead.
    has_media = inputs.media and (main != "input_ids" or inputs.has_decoder or inputs.own_forward)
    has_input = main in given or inputs.has_text or has_media or stand_ins
    if not missing and isinstance(main, str) and main in known and not has_input:
        missing.append(main)
    absent_answers = [name for name in ANSWERS if name not in inputs.fields]
    if len(absent_answers) == 1 and not inputs.own_forward:
        missing += absent_answers
    return missing


def _present(batch: Mapping[str, Any]) -> str:
    """A key whose value is None may be the very one that the batch lacks."""
    return listed(f"{key}=None" if value is None else key for key, value in batch.items())


def _all_of(names: list[str]) -> str:
    joined = names[0]
    for name in names[1:]:
        joined = say("{first} and {second}", first=joined, second=name)
    return joined


def _why_ignored(key: str, meant: str | None) -> str:
    if key in _LABELS or meant in _LABELS:
        return "misspelled labels" if meant else "spare labels"
    return "misspelled" if meant else "spare"


def _is_spare_segment(inputs: Inputs, key: str) -> bool:
    """Tokenizers make token_type_ids also for models, such as DistilBERT, that need none."""
    return key == "token_type_ids" and inputs.table("token_type_embeddings") is None


def _tensors(inputs: Inputs) -> Iterator[Finding]:
    fields, weight = inputs.fields, inputs.weight
    if inputs.own_forward or inputs.has_text:  # These may take their images as a list.
        inputs.media = {k: v for k, v in inputs.media.items() if not isinstance(v, list)}
    for name, value in (fields | inputs.media).items():
        if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.is_nested:
            yield _not_a_tensor(name, value)
        if name != "attention_mask" and value.device != weight.device and not inputs.moves_batch:
            yield faults.DEVICE_MISMATCH.found(
                evidence="model", why="batch", name=name, device=value.device, needed=weight.device
            )
    for name, value in inputs.media.items():
        yield from _media_shape(inputs, name, tuple(value.shape))
    if inputs.has_text:
        main_shape = tuple(fields[inputs.main].shape)
        yield from _main_shape(inputs, main_shape)
    for name, value in fields.items():
        if needed := _needed_dtype(name, value, weight):
            yield faults.INPUT_DTYPE.found(name=name, dtype=dtype_name(value), needed=needed)
        shape = tuple(value.shape)
        if inputs.has_text and not _fits(inputs, name, shape):
            is_error = name not in inputs.extras
            yield faults.FIELD_SHAPE.found(
                is_error=is_error, name=name, shape=shape, main=inputs.main, main_shape=main_shape
            )
    yield from _decoder_shapes(inputs)


def _media_shape(inputs: Inputs, name: str, shape: tuple[int, ...]) -> Iterator[Finding]:
    if not shape or 0 in shape:
        yield faults.EMPTY_BATCH.found(evidence="field", why="rows", name=name, shape=shape)
    config = getattr(inputs.config, "encoder", inputs.config)
    channels = getattr(config, "num_channels", None)
    takes_images = channels and name == "pixel_values" and not hasattr(config, "num_frames")
    if not takes_images or inputs.has_text or inputs.own_forward:
        return
    if len(shape) == 4 and shape[1] == channels:
        return
    if len(shape) == 5 and shape[1] == 1:
        why = "extra image axis"
    elif len(shape) == 4:
        why = "channels last" if shape[3] == channels else "channels"
    elif len(shape) < 4:
        why = "image axis"
    else:
        return  # Some models take several views of each row.
    yield faults.INPUT_SHAPE.found(evidence="pixels", why=why, shape=shape, channels=channels)


def _decoder_shapes(inputs: Inputs) -> Iterator[Finding]:
    """The decoder's fields match one another, and have the encoder's rows."""
    names = ("labels", *DECODER) if inputs.head == "targets" else DECODER
    shapes = {name: tuple(inputs.fields[name].shape) for name in names if name in inputs.fields}
    if inputs.rows is None or inputs.own_forward:
        return
    has_cache = any(inputs.given.get(name) is not None for name in ("cache", "past_key_values"))
    first = next(iter(shapes), "")
    for name, shape in shapes.items():
        if name == "decoder_attention_mask" and (len(shape) == 4 or has_cache):
            continue
        if len(shape) != 2 or shape[0] != inputs.rows or shape[1] == 0:
            yield faults.INPUT_SHAPE.found(
                evidence="targets", why="targets", name=name, shape=shape, rows=inputs.rows
            )
        if shape != shapes[first]:
            yield faults.FIELD_SHAPE.found(
                is_error=True, name=name, shape=shape, main=first, main_shape=shapes[first]
            )


def _not_a_tensor(name: str, value: Any) -> Finding:
    why = "ids" if name in IDS else "not collated"
    facts: dict[str, Any] = {"name": name, "type": type(value).__name__}
    if isinstance(value, list | tuple) and all(isinstance(row, list) for row in value):
        lengths = [len(row) for row in value]
        for row, length in enumerate(lengths):
            if length != lengths[0]:
                return faults.NOT_A_TENSOR.found(
                    evidence="ragged", why=why, first=lengths[0], other=length, row=row, **facts
                )
    return faults.NOT_A_TENSOR.found(why=why, **facts)


def _main_shape(inputs: Inputs, shape: tuple[int, ...]) -> Iterator[Finding]:
    if 0 in shape:
        yield faults.EMPTY_BATCH.found(
            evidence="field", why="rows or tokens", name=inputs.main, shape=shape
        )
    has_choices = inputs.head == "choices"
    axes = 3 if has_choices else 2
    width = shape[-1] if inputs.words is None and shape else inputs.weight.shape[-1]
    if inputs.main == "input_ids":
        fits = len(shape) == axes
        evidence = "ids of choices" if has_choices else "ids"
    else:
        fits = len(shape) == axes + 1 and shape[-1] == width
        evidence = "embeds of choices" if has_choices else "embeds"
    if not fits and (inputs.words is not None or len(shape) < axes):
        why = "extra axis" if len(inputs.shape) > axes else "usual"
        yield faults.INPUT_SHAPE.found(evidence=evidence, why=why, shape=shape, width=width)


def _needed_dtype(name: str, value: Any, weight: Any) -> str | None:
    """The type to which the field must be cast, if the model rejects the one that it has."""
    dtype = dtype_name(value)
    is_float = dtype in ("float16", "bfloat16", "float32")
    device = "cpu" if weight.is_meta else weight.device.type
    is_autocast = is_float and torch.is_autocast_enabled(device)
    if name == "inputs_embeds":
        widens = is_float and weight.dtype == torch.float32
        fits = value.dtype == weight.dtype or is_autocast or widens
        return None if fits else dtype_name(weight)
    if name.endswith("attention_mask") and value.ndim == 4:
        fits = value.dtype in (torch.bool, torch.float32, weight.dtype) or is_autocast
        return None if fits else dtype_name(weight)
    if name in ("attention_mask", "decoder_attention_mask", "labels"):
        fits = is_float or dtype in ("bool", "uint8", "int8", "int16", "int32", "int64", "float64")
    elif name in ANSWERS:
        fits = dtype == "int64"
    else:
        fits = dtype in ("int32", "int64")
    return None if fits else "int64"


def _fits(inputs: Inputs, name: str, shape: tuple[int, ...]) -> bool:
    *rows, tokens = inputs.shape
    if name == "attention_mask" and len(shape) == 4 and len(rows) == 1:
        heads = getattr(inputs.text_config, "num_attention_heads", 1)
        spread = zip(shape, (rows[0], heads, tokens), strict=False)
        return shape[3] == inputs.past + tokens and all(n in (1, full) for n, full in spread)
    if name == "attention_mask":
        return shape == (*rows, inputs.past + tokens)
    if name in ("token_type_ids", "position_ids"):
        return shape in (inputs.shape, (1, tokens))
    return name not in inputs.extras or len(shape) < 2 or shape == inputs.shape
