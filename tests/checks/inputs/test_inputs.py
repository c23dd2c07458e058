import doctest
from pathlib import Path

import pytest
import torch
import transformers as tr
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import tensor
from torch._subclasses import FakeTensorMode

import wellfed as wf
from tests.checks.inputs import tiny
from wellfed.checks._catalogue import catalogue
from wellfed.checks.inputs import _faults

DOCS = Path(__file__).parents[3] / "docs" / "check-inputs.md"
SIZES = {"vocab_size": 10, "max_position_embeddings": 8, "hidden_size": 4}
SIZES |= {"num_hidden_layers": 1, "num_attention_heads": 1}


def build(name, **settings):
    cls = getattr(tr, name) if isinstance(name, str) else name
    if "GPT2" in cls.__name__:
        settings = {"bos_token_id": 9, "eos_token_id": 9} | settings
    return cls(cls.config_class(**SIZES | settings)).eval()


def tokenizer(*added):
    words = ["[PAD]", "[UNK]", *"abcdefgh"]
    backend = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    made = tr.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]"
    )
    made.add_tokens(list(added))
    return made


def batch(ids=((3, 4, 5, 6), (3, 4, 0, 0)), mask=((1, 1, 1, 1), (1, 1, 0, 0)), **more):
    fields = {"input_ids": ids, "attention_mask": mask, **more}
    return {name: torch.as_tensor(value) for name, value in fields.items() if value is not None}


def only(report):
    (finding,) = report.findings
    return f"{finding.severity} {finding.code}: {finding.message} {finding.fix}"


BERT, ROBERTA, LM = "BertModel", "RobertaModel", "GPT2LMHeadModel"
ROWS, QA = "BertForSequenceClassification", "BertForQuestionAnswering"
TAGS, LAST = "BertForTokenClassification", "GPT2ForSequenceClassification"
EOS = {"ids": [[3, 4, 9, 9]], "mask": [[1, 1, 1, 0]]}
FAULTS = [
    (BERT, (1, 2), "error not-a-dict: The batch is of type tuple"),
    (BERT, {}, "error empty-batch: The batch has no fields"),
    (BERT, batch(torch.ones(0, 4).long(), None), "error empty-batch: input_ids has shape (0, 4)"),
    (BERT, batch(None), "error missing-input: The batch lacks input_ids"),
    (BERT, batch(None) | {"input_ids": None}, "It has attention_mask, input_ids=None."),
    (BERT, batch(None, input_id=[[1]]), "error unknown-key: BertModel.forward has no parameter"),
    (BERT, batch(inputs_embeds=[[[0.0]]]), "error two-inputs"),
    (
        BERT,
        batch(labels=[0, 1]),
        "warning ignored-key: BertModel.forward has no parameter 'labels'",
    ),
    (ROWS, batch(label=[0, 1]), "so it gives no loss. rename it to labels."),
    (QA, batch(start_positions=[0, 1]), "error missing-input: The batch lacks end_positions"),
    (BERT, {"input_ids": [[1, 2], [1]]}, "error not-a-tensor: input_ids is of type list, with 2"),
    (BERT, batch([[[3, 4]]], None), "error input-shape: input_ids has shape (1, 1, 2)"),
    (BERT, batch([[3.0]], None), "error input-dtype: input_ids is float32"),
    (BERT, batch(token_type_ids=[[0], [0]]), "error field-shape: token_type_ids has shape (2, 1)"),
    (BERT, batch([[3, 10]], None), "error id-out-of-range: input_ids[0, 1] is 10, but its table"),
    (BERT, batch([[3, -100]], None), "pad input_ids with tokenizer.pad_token_id"),
    (BERT, batch([[3]], None, token_type_ids=[[2]]), "out-of-range: token_type_ids[0, 0] is 2"),
    (LM, batch([[3, 10]], None, labels=[[3, 10]]), "error id-out-of-range: input_ids[0, 1] is 10"),
    (BERT, {"inputs_embeds": torch.full((1, 1, 4), torch.nan)}, "error embeds-not-finite"),
    (BERT, batch([[3] * 9], None), "error too-long: input_ids[0] has length 9"),
    (ROBERTA, batch([[3] * 7], None), "max_length=6"),
    ("LlamaModel", batch([[3] * 9], None), "warning too-long"),
    (
        ROBERTA,
        batch([[3]], None, position_ids=[[0]]),
        "warning position-offset: position_ids[0, 0]",
    ),
    (ROBERTA, batch([[3, 1]], [[1, 1]]), "warning padding-attended: input_ids[0, 1] is 1"),
    (LM, batch([[3, 9, 9]], [[1, 1, 9]]), "warning mask-values: attention_mask[0, 2] is 9"),
    (LM, batch([[9, 9, 3]], None), "warning padding-attended: input_ids[0, 0] is 9"),
    (BERT, batch(mask=None), "The batch has no attention_mask"),
    (BERT, batch(mask=[[0, 0, 0, 0], [0, 0, 1, 1]]), "The mask is inverted"),
    (BERT, batch([[0, 0]], [[0, 0]]), "warning empty-row: attention_mask[0] sums to 0"),
    (BERT, batch([[3, 4, 5]], [[1, 0, 0]]), "warning tokens-hidden: input_ids[0, 1] is 4"),
    (BERT, batch(mask=torch.eye(4)[None, None]), "warning mask-values: attention_mask[0, 0, 0, 1]"),
    (LAST, batch(), "error pad-id: The batch has 2 rows"),
    (LAST, batch(**EOS), "warning pad-id: input_ids[0, 3] is 9"),
    (ROWS, batch(labels=[1, 2]), "error label-out-of-range: labels[1] is 2"),
    (ROWS, batch(labels=[1.0, 0.0]), "error label-shape: labels is float32 with shape (2,)"),
    (ROWS, batch(labels=tensor([1, 0]).int()), "error label-dtype: labels is int32"),
    (ROWS, batch(labels=[[0, 1], [0, torch.nan]]), "error labels-not-finite: labels[1, 1] is nan"),
    (ROWS, batch(labels=[1, torch.nan]), "error labels-not-finite: labels[1] is nan"),
    (ROWS, batch(labels=[-100, -100]), "error all-labels-ignored"),
    (TAGS, batch(labels=torch.ones(2, 5).long()[:, :4]), "error label-layout"),
    (TAGS, batch(labels=[[0] * 4] * 2), "warning labels-on-padding: labels[1, 2] is 0"),
    (LM, batch(**EOS, labels=[[3, 4, -100, -100]]), "warning eos-not-taught: labels[0, 2] is -100"),
    (
        LM,
        batch([[3, 4, 5, 6]], None, labels=[[4, 5, 6, 7]]),
        "warning labels-shifted: labels[0, 0]",
    ),
    (QA, batch(start_positions=[1, -100], end_positions=[1, 1]), "warning answer-outside"),
    (QA, batch(start_positions=[1, 9], end_positions=[4, 9]), "error answer-outside: end_pos"),
    (QA, batch(start_positions=[1, 1], end_positions=[1, 2]), "on-padding: end_positions[1] is 2"),
    (QA, batch(start_positions=[2, 1], end_positions=[1, 1]), "reversed: start_positions[0] is 2"),
]


@pytest.mark.parametrize(("name", "fields", "expected"), FAULTS, ids=[f[2][:40] for f in FAULTS])
def test_one_fault_gives_one_finding_with_its_place(name, fields, expected):
    model = build(name)
    model.register_forward_pre_hook(lambda *_: pytest.fail("ran the model"))
    assert expected in only(wf.check_inputs(fields, model))


def test_the_tokenizer_against_the_table():
    model, extended = build(BERT), tokenizer("new")
    text = extended(["a new", "b"], padding=True, return_tensors="pt")
    assert "is 10" in only(wf.check_inputs(text, model, extended))
    assert "The tokenizer has 11 tokens" in only(wf.check_inputs(text, model, extended))
    assert "no such id either" in only(wf.check_inputs(text, model, tokenizer()))
    assert "warning tokenizer-mismatch" in only(wf.check_inputs(batch(), model, extended))
    model.resize_token_embeddings(len(extended), pad_to_multiple_of=64, mean_resizing=False)
    assert not wf.check_inputs(text, model, extended).findings
    assert "different models" in only(wf.check_inputs(text, build(BERT, vocab_size=500), extended))
    foreign = extended(["a z z z z z"], return_tensors="pt")
    assert "warning mostly-unknown: input_ids[0, 1]" in only(
        wf.check_inputs(foreign, model, extended)
    )


class Wrapper(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.qa, self.history = build(QA), torch.nn.Embedding(2, 4)

    def forward(self, input_ids, history_marker_ids, attention_mask):
        embeds = self.qa.get_input_embeddings()(input_ids) + self.history(history_marker_ids)
        return self.qa(inputs_embeds=embeds, attention_mask=attention_mask)


class Subclass(tr.BertForQuestionAnswering):
    def __init__(self, config):
        super().__init__(config)
        self.history_embeddings = torch.nn.Embedding(2, 4)

    def forward(self, input_ids, history_marker_ids, **rest):
        embeds = self.get_input_embeddings()(input_ids)
        embeds = embeds + self.history_embeddings(history_marker_ids)
        return super().forward(inputs_embeds=embeds, **rest)


@pytest.mark.parametrize("make", [Wrapper, lambda: build(Subclass)])
def test_a_model_with_an_extra_input(make):
    model, marked = make(), batch(history_marker_ids=[[0, 1, 1, 0], [0, 1, 0, 0]])
    assert model(**marked) and not wf.check_inputs(marked, model).findings
    marked["history_marker_ids"][1, 1] = 2
    assert "history_marker_ids[1, 1] is 2" in only(wf.check_inputs(marked, model))
    assert "field-shape" in only(wf.check_inputs(batch(history_marker_ids=[[0], [1]]), model))
    assert "lacks history_marker_ids" in only(wf.check_inputs(batch(), model))
    misspelled = batch(history_markers=[[0]])
    assert "rename it to history_marker_ids" in only(wf.check_inputs(misspelled, model))
    assert "ignored-key" in only(wf.check_inputs(marked, build(QA)))


def test_sound_but_unusual():
    decoder = build(LM)
    cache = decoder(tensor([[3, 4]]), use_cache=True)[1]
    floats = batch(labels=[[0.0, 1.0], [1.0, 1.0]])
    for model, fields in [
        (decoder, batch([[5]], [[1, 1, 1]]) | {"past_key_values": cache}),
        (decoder, batch([[3, 9, 9, 9]], None, labels=[[3, 9, -100, -100]])),
        (decoder, batch([[9, 3, 9, 9, 4, 9]], None, labels=[[9, 3, 9, -100, 4, 9]])),
        (build(ROBERTA), batch([[3] * 6 + [1] * 5], [[1] * 6 + [0] * 5])),
        (build(ROBERTA), batch()),
        (build(ROWS), floats | {"output_hidden_states": True, "token_type_ids": None}),
        (build(ROWS, num_labels=1), batch(labels=[0.5, 4.0])),
        (torch.nn.DataParallel(build(ROWS)).cpu(), batch(labels=[0, 1])),
        (torch.compile(build(ROWS), backend="eager"), batch(labels=[[0], [1]])),
    ]:
        assert not wf.check_inputs(fields, model).findings
        getattr(model, "module", getattr(model, "_orig_mod", model))(**fields)


def test_devices():
    with FakeTensorMode():
        ids = torch.ones(1, 2, dtype=torch.long, device="cuda")
    found = only(wf.check_inputs({"input_ids": ids}, build(BERT)))
    assert "error device-mismatch: input_ids is on cuda:0, but the model is on cpu" in found
    on_meta = {name: value.to("meta") for name, value in batch().items()}
    assert not wf.check_inputs(on_meta, build(BERT).to("meta")).findings


def test_wrong_arguments_raise():
    with pytest.raises(TypeError, match="The order is"):
        wf.check_inputs(build(BERT), batch())
    with pytest.raises(TypeError, match="holds none"):
        wf.check_inputs(batch(), torch.nn.Linear(1, 1))
    with pytest.raises(TypeError, match="tokenizer must"):
        wf.check_inputs(batch(), build(BERT), "bert-base")


def test_every_code_is_provoked():
    calls = [(fields, build(name)) for name, fields, _ in FAULTS]
    calls += [
        (batch(), build(BERT), tokenizer("new")),
        (batch([[1] * 6], None), build(BERT), tokenizer()),
        (batch(), build(BERT).to("meta")),
    ]
    t5, llava = "T5ForConditionalGeneration", "LlavaForConditionalGeneration"
    targets, pixels = tiny.text(5)["input_ids"], tiny.uniform(1, 3, 8, 8)
    resnet = tiny.build("ResNetForImageClassification").train()
    resnet.config.use_cache = False
    calls += [
        (tiny.text(5) | {"labels": targets, "decoder_input_ids": targets}, tiny.shared(t5)),
        (tiny.SOUND[llava]() | {"pixel_values": pixels * 255}, tiny.shared(llava)),
        ({"pixel_values": pixels / 0}, resnet),
    ]
    provoked = {finding.code for call in calls for finding in wf.check_inputs(*call).findings}
    assert provoked == {fault.code for fault in catalogue(_faults)}


def test_the_examples_in_the_docs_run():
    result = doctest.testfile(str(DOCS), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed
