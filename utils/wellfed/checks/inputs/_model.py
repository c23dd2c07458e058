"""What the rules of `check_inputs` need to know about a transformers model."""

import inspect
import re
from functools import cache, cached_property
from typing import Any

from wellfed._language import later, say

from .._evidence import comes_from

# What a head predicts, by the end of its class's name.
_HEADS = {
    "rows": "ForSequenceClassification ForImageClassification ForAudioClassification "
    "ForVideoClassification",
    "choices": "ForMultipleChoice",
    "tokens": "ForTokenClassification",
    "words": "ForMaskedLM",
    "next words": "ForCausalLM LMHeadModel ForConditionalGeneration",
    "pixels": "ForSemanticSegmentation",
    "transcripts": "ForCTC",
}
# The heads of an encoder-decoder model whose labels are the decoder's text, the "targets".
_TRANSLATORS = ("ForConditionalGeneration", "MTModel", "EncoderDecoderModel")


def from_library(thing: Any) -> bool:
    return (getattr(thing, "__module__", None) or "").startswith("transformers.")


def table_in(part: Any, *names: str) -> Any:
    """The first embedding table in this part of a model that has one of these names."""
    tables = (module for path, module in part.named_modules() if path.split(".")[-1] in names)
    return next((table for table in tables if hasattr(table, "num_embeddings")), None)


def words_in(part: Any) -> Any:
    """The table in which this part of a model looks up token ids, or None if it has no one."""
    try:
        table = part.get_input_embeddings()
    except (AttributeError, NotImplementedError):
        return table_in(part, "embed_tokens")
    has_rows = getattr(getattr(table, "weight", None), "ndim", None) == 2
    return table if has_rows and not hasattr(table, "in_features") else None


@cache
def _body(forward: Any) -> str:
    try:
        return inspect.getsource(forward).rpartition('"""')[2]
    except OSError:
        return ""


class Model:
    """`model` is what receives the batch, and `core` the transformers model that it is or holds."""

    def __init__(self, model: Any) -> None:
        self.moves_batch = False
        while type(model).__name__.endswith(("DataParallel", "OptimizedModule")):
            self.moves_batch |= type(model).__name__.endswith("DataParallel")
            model = next(model.children())
        self.model = model
        self.core: Any = _core_of(model)
        self.config = self.core.config
        self.moves_batch |= hasattr(self.core, "hf_device_map")
        self.own_forward = not from_library(type(model).forward)
        self.parameters = inspect.signature(model.forward).parameters
        self.classes: list[Any] = [cls for cls in type(self.core).__mro__ if from_library(cls)]
        self.takes = {*self.parameters, *inspect.signature(self.classes[0].forward).parameters}
        self.has_decoder = self.config.is_encoder_decoder and "decoder_input_ids" in self.takes

    @cached_property
    def text(self) -> Any:
        """The part of the model that reads `input_ids`."""
        if self.has_decoder:
            return self.core.get_encoder()
        config = getattr(self.config, "text_config", None) or self.config
        return next((m for m in self.core.modules() if vars(m).get("config") is config), self.core)

    @cached_property
    def text_config(self) -> Any:
        return getattr(self.text, "config", self.config)

    @cached_property
    def words(self) -> Any:
        return words_in(self.text) or words_in(self.core)

    @cached_property
    def decoder(self) -> Any:
        """The part that reads `decoder_input_ids`, if it looks them up in one table."""
        decoder = self.core.get_decoder() if self.has_decoder else None
        return decoder if decoder is not None and words_in(decoder) is not None else None

    @cached_property
    def weight(self) -> Any:
        """A weight that has the device and the type of the model's first layer."""
        return next(self.core.parameters()) if self.words is None else self.words.weight

    @cached_property
    def head(self) -> str | None:
        """What the labels stand for, or None if the rules do not know this head."""
        name = self.classes[0].__name__
        if self.has_decoder and name.endswith(_TRANSLATORS):
            return None if self.decoder is None else "targets"
        if name.endswith("WithLMHeadModel"):  # XLM's is masked or causal, as its weights have it.
            return None
        head = next((h for h, ends in _HEADS.items() if name.endswith(tuple(ends.split()))), None)
        if head == "next words":
            # The decoders of BART's family bear such a name too, but leave the shift to the user.
            shifts = self.forward_has(r"loss_function\(|labels\[[^]]*1:\]")
            return head if shifts and not self.forward_has("shift_labels=labels") else None
        return head

    def forward_has(self, pattern: str) -> bool:
        """Search the library's `forward`, for what no config says: how it treats the labels."""
        return re.search(pattern, _body(self.classes[0].forward)) is not None

    def table(self, *names: str) -> Any:
        return table_in(self.text, *names)

    @property
    def predicts_words(self) -> bool:
        return self.head in ("words", "next words")

    @property
    def causal(self) -> bool:
        flags = (getattr(module, "is_causal", False) for module in self.text.modules())
        return not self.config.is_encoder_decoder and any(flags)


def _core_of(model: Any) -> Any:
    held = [
        module
        for module in model.modules()
        if hasattr(module, "main_input_name") and comes_from(module, "transformers")
    ]
    if not held:
        message = later(
            "{type} is not a transformers model, and holds none. "
            "For any other model, check_labels checks the outputs and labels."
        )
        raise TypeError(say(message, type=type(model).__name__))
    # Of two models side by side in the user's own, the rules know more about the text model.
    beside = (module for module in held if module not in set(held[0].modules()))
    texts = (module for module in (held[0], *beside) if module.main_input_name == "input_ids")
    return next(texts, held[0])
