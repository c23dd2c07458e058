"""span_features, on four kinds of tokenizer, and on English, Chinese and mixed text."""

import re
import warnings
from functools import cache

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import wellfed as wf

# Both passages are model-written.
ENGLISH = "The town's library opened in 1986. It moved to an old granary by the river in 2015."
CHINESE = "青石镇图书馆建于1986年，最初只有3000册藏书。2015年，图书馆迁入河边的旧粮仓。"
QUESTION = "Where?"
KINDS = ["wordpiece", "chinese wordpiece", "byte-level", "sentencepiece"]
SPECIAL = ["<s>", "</s>", "<unk>", "<pad>"]


@cache
def tokenizer_of(kind):
    if kind == "wordpiece":
        return AutoTokenizer.from_pretrained("google/bert_uncased_L-2_H-128_A-2")
    if kind == "chinese wordpiece":
        return AutoTokenizer.from_pretrained("google-bert/bert-base-chinese")
    if kind.startswith("byte-level"):
        core = Tokenizer(models.BPE())
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=330, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
        )
        core.train_from_iterator([ENGLISH, CHINESE], trainer)
        if kind == "byte-level, bare":
            core.post_processor = processors.ByteLevel(trim_offsets=False)
            return PreTrainedTokenizerFast(tokenizer_object=core)
        core.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0), True, False)
    else:
        # Unigram training is not repeatable, so the pieces are listed.
        words = [f"▁{word}" for word in ENGLISH.split()[::2]]
        pieces = [*SPECIAL, "▁", "图书馆", *sorted({*words, *(ENGLISH + CHINESE).replace(" ", "")})]
        core = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
        core.normalizer, core.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
        pair = "$A </s> $B </s> <s>" if kind.endswith("cls last") else "<s> $A </s> </s> $B </s>"
        core.post_processor = processors.TemplateProcessing(
            single="<s> $A </s>", pair=pair, special_tokens=[("<s>", 0), ("</s>", 1)]
        )
    return PreTrainedTokenizerFast(tokenizer_object=core, cls_token="<s>", pad_token="<pad>")


@pytest.fixture
def bert():
    return tokenizer_of("wordpiece")


def characters(text, part):
    return text.index(part), text.index(part) + len(part)


def inside(feature, field):
    return [value for value, pair in zip(feature[field], feature["offsets"], strict=True) if pair]


def labelled(feature, context):
    first, last = (feature["offsets"][feature[f"{end}_positions"]] for end in ("start", "end"))
    return context[first[0] : last[1]] if first else None


def texts(pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=50).map("".join)


WORDS = [*re.findall(r" ?\S+", ENGLISH), " ", "\n", " unbelievably", " Café"]
HANZI = [*CHINESE, "图书馆", "龘", "\u3000"]
CONTEXTS = texts(WORDS) | texts(HANZI) | texts([*WORDS, *HANZI, "DVD", "🙂", "Ａ", "[SEP]", "  "])


@st.composite
def cases(draw, kind):
    tokenizer, context = tokenizer_of(kind), draw(CONTEXTS)
    assume(context.strip())
    question = draw(st.sampled_from([QUESTION, "图书馆在哪里？"]))
    others = len(tokenizer.tokenize(question)) + tokenizer.num_special_tokens_to_add(pair=True)
    room = draw(st.integers(1, 30))
    sizes = {"max_length": others + room, "stride": draw(st.integers(0, room - 1))}
    ranges = st.tuples(st.integers(0, len(context) - 1), st.integers(1, 15)).map(
        lambda pair: (pair[0], min(sum(pair), len(context)))
    )
    return tokenizer, question, context, sizes, ranges


def places(features, stride):
    """Where each window lies among the context's tokens, from the overlap alone."""
    start = 0
    for feature in features:
        stop = start + len(inside(feature, "input_ids"))
        yield range(start, stop)
        start = stop - stride


def whole(tokenizer, question, context, **options):
    (feature,) = wf.span_features(tokenizer, question, context, max_length=9999, **options)
    return feature


@pytest.mark.parametrize("kind", [*KINDS, "byte-level, bare", "sentencepiece, cls last"])
class TestProperties:
    @settings(max_examples=60)
    @given(data=st.data())
    def test_windows_cover_every_token_and_one_has_its_most_context(self, kind, data):
        tokenizer, question, context, sizes, _ = data.draw(cases(kind))
        features = wf.span_features(tokenizer, question, context, **sizes)
        ids = tokenizer(context, add_special_tokens=False)["input_ids"]
        windows = list(places(features, sizes["stride"]))
        assert {token for window in windows for token in window} == set(range(len(ids)))
        owners = []
        for feature, window in zip(features, windows, strict=True):
            assert inside(feature, "input_ids") == ids[window.start : window.stop]
            lengths = {len(value) for value in feature.values() if isinstance(value, list)}
            assert len(lengths) == 1 and lengths.pop() <= sizes["max_length"]
            flags = inside(feature, "is_max_context")
            assert sum(flags) == sum(feature["is_max_context"])
            for token in (token for token, flag in zip(window, flags, strict=True) if flag):
                margins = {w: min(token - w[0], w[-1] - token) for w in windows if token in w}
                assert margins[window] == max(margins.values())
                owners.append(token)
        assert sorted(owners) == list(range(len(ids)))

    @settings(max_examples=60)
    @given(data=st.data())
    def test_a_label_is_the_whole_answer_or_nothing(self, kind, data):
        tokenizer, question, context, sizes, ranges = data.draw(cases(kind))
        start, end = answer = data.draw(ranges)
        assume(context[start:end].strip())
        start, end = (start + n for n in characters(context[start:end], context[start:end].strip()))
        one = whole(tokenizer, question, context, answer=answer)
        first, last = one["offsets"][one["start_positions"]], one["offsets"][one["end_positions"]]
        assert first[0] <= start < first[1] and last[0] < end <= last[1]

        shift = next(i for i, pair in enumerate(one["offsets"]) if pair)
        target = [one["start_positions"] - shift, one["end_positions"] - shift]
        with warnings.catch_warnings(record=True) as reports:
            warnings.simplefilter("always")
            features = wf.span_features(tokenizer, question, context, answer=answer, **sizes)
        for feature, window in zip(features, places(features, sizes["stride"]), strict=True):
            label = [feature["start_positions"], feature["end_positions"]]
            if all(token in window for token in target):
                assert label == [token - window.start + shift for token in target]
            else:
                cls = tokenizer.cls_token_id
                assert label == [0 if cls is None else feature["input_ids"].index(cls)] * 2
        assert len(reports) == (not any(labelled(feature, context) for feature in features))

    @settings(max_examples=60)
    @given(data=st.data())
    def test_markers_cover_the_history_and_nothing_else(self, kind, data):
        tokenizer, question, context, sizes, ranges = data.draw(cases(kind))
        history = data.draw(st.lists(ranges, max_size=3))
        earlier = {i for pair in history for i in range(*pair)}
        for feature in wf.span_features(tokenizer, question, context, history=history, **sizes):
            tokens = tokenizer.convert_ids_to_tokens(feature["input_ids"])
            rows = zip(tokens, feature["offsets"], feature["history_marker_ids"], strict=True)
            for token, pair, marker in rows:
                if pair is None:
                    assert marker == 0
                elif token != "▁" and context[slice(*pair)].strip():
                    assert marker == any(i in earlier and context[i].strip() for i in range(*pair))
                elif marker:
                    assert any(start <= pair[0] and pair[1] <= end for start, end in history)


@pytest.mark.parametrize("kind", KINDS)
def test_windows_are_the_librarys_own(kind):
    """This also fails on a release of tokenizers that drops windows, which lesson 10 would meet."""
    tokenizer, context, sizes = (
        tokenizer_of(kind),
        ENGLISH + CHINESE,
        {"max_length": 24, "stride": 4},
    )
    features = wf.span_features(tokenizer, QUESTION, context, **sizes)
    theirs = tokenizer(
        QUESTION, context, truncation="only_second", return_overflowing_tokens=True, **sizes
    )
    assert len(features) > 3
    for field in tokenizer.model_input_names:
        assert [feature[field] for feature in features] == theirs[field]


def test_a_tokenizer_that_drops_windows_loses_no_token(bert, monkeypatch):
    real = type(bert).__call__

    def lossy(self, *texts, **options):
        encoded = real(self, *texts, **options)
        if options.get("return_overflowing_tokens"):
            encoded.data = {name: rows[:2] for name, rows in encoded.items()}
        return encoded

    monkeypatch.setattr(type(bert), "__call__", lossy)
    features = wf.span_features(bert, QUESTION, ENGLISH, max_length=10, stride=0)
    covered = [token for feature in features for token in inside(feature, "input_ids")]
    assert len(features) > 2 and covered == bert.encode(ENGLISH, add_special_tokens=False)


def test_settings_left_in_the_tokenizer_do_not_truncate_or_pad(bert):
    expected = wf.span_features(bert, QUESTION, ENGLISH)
    bert.backend_tokenizer.enable_truncation(8)
    bert.backend_tokenizer.enable_padding(length=99)
    assert wf.span_features(bert, QUESTION, ENGLISH) == expected


def test_part_of_an_answer_is_not_labelled(bert):
    features = wf.span_features(
        bert, QUESTION, "a b c d e f", answer=(6, 9), max_length=9, stride=2
    )
    assert [labelled(feature, "a b c d e f") for feature in features] == [None, "d e"]


@pytest.mark.parametrize(
    ("answer", "advice", "sizes"),
    [
        ((4, 9), "Set stride=2", {"max_length": 9, "stride": 2}),
        (
            (2, 11),
            "Raise max_length by 1 or more, and set stride=4",
            {"max_length": 10, "stride": 4},
        ),
    ],
)
def test_an_answer_that_fits_no_window_is_reported_with_a_fix(bert, answer, advice, sizes):
    context = "a b c d e f g h"
    with pytest.warns(UserWarning, match=advice) as reports:
        features = wf.span_features(bert, QUESTION, context, answer=answer, max_length=9, stride=0)
    assert reports[0].filename == __file__
    assert {(f["start_positions"], f["end_positions"]) for f in features} == {(0, 0)}
    mended = wf.span_features(bert, QUESTION, context, answer=answer, **sizes)
    assert context[slice(*answer)] in [labelled(feature, context) for feature in mended]


@pytest.mark.parametrize("stride", [5, 6, 128])
def test_a_stride_that_leaves_no_room_names_the_largest_that_fits(bert, stride):
    with pytest.raises(ValueError, match="largest stride that fits is 4"):
        wf.span_features(bert, QUESTION, ENGLISH, max_length=10, stride=stride)
    assert wf.span_features(bert, QUESTION, ENGLISH, max_length=10, stride=4)


def test_stride_is_the_overlap(bert):
    features = wf.span_features(bert, QUESTION, "a b c d e f g h", max_length=10, stride=1)
    assert [bert.decode(inside(f, "input_ids")) for f in features] == ["a b c d e", "e f g h"]


@pytest.mark.parametrize("kind", [*KINDS, "byte-level, bare"])
@pytest.mark.parametrize("text", ["river", " river", "river ", " river "])
def test_a_late_answer_with_space_around_it(kind, text):
    answer = characters(ENGLISH, text)
    features = wf.span_features(
        tokenizer_of(kind), QUESTION, ENGLISH, answer=answer, max_length=20, stride=6
    )
    found = [labelled(feature, ENGLISH) for feature in features]
    assert found[0] is None and {text.strip() for text in found if text} == {"river"}


def test_a_word_start_mark_that_overlaps_the_answer_is_not_its_first_token():
    tokenizer = tokenizer_of("sentencepiece")
    feature = whole(tokenizer, QUESTION, CHINESE, answer=(0, 1), history=[(0, 1)])
    first = feature["start_positions"]
    assert tokenizer.convert_ids_to_tokens(feature["input_ids"])[first - 1 : first + 1] == [
        "▁",
        "青",
    ]
    assert feature["offsets"][first - 1] == feature["offsets"][first] == (0, 1)
    assert feature["end_positions"] == first and sum(feature["history_marker_ids"]) == 1


def test_every_byte_of_a_character_is_labelled():
    feature = whole(tokenizer_of("byte-level"), QUESTION, "a🙂b", answer=(1, 2), history=[(1, 2)])
    assert feature["end_positions"] - feature["start_positions"] + 1 == 4
    assert sum(feature["history_marker_ids"]) == 4


def test_markers_follow_offsets_where_characters_and_tokens_differ():
    tokenizer, context = tokenizer_of("chinese wordpiece"), "2015年 \u200b图书馆有DVD，也有书"
    history = [characters(context, part) for part in (" \u200b", "馆有DVD")]
    feature = whole(tokenizer, QUESTION, context, history=history)
    marked = np.array(feature["input_ids"])[np.array(feature["history_marker_ids"]) == 1]
    assert tokenizer.convert_ids_to_tokens(marked.tolist()) == ["馆", "有", "[UNK]"]


def test_real_dialogues_go_through_a_batched_map_that_adds_rows(bert):
    def to_windows(batch):
        features = []
        for context, questions, starts, ends in zip(
            *(batch[name] for name in ("context", "questions", "answer_starts", "answer_ends")),
            strict=True,
        ):
            *history, answer = zip(starts, ends, strict=True)
            windows = wf.span_features(bert, questions[-1], context, answer=answer, history=history)
            assert {labelled(w, context) for w in windows} - {None} == {context[slice(*answer)]}
            features += windows
        return {name: [feature[name] for feature in features] for name in features[0]}

    dialogues = wf.data.dialogues()
    rows = dialogues.map(to_windows, batched=True, remove_columns=dialogues.column_names)
    assert len(rows) > len(dialogues) and rows[0]["offsets"][0] is None
    assert all(len(row["history_marker_ids"]) == len(row["input_ids"]) for row in rows)


def test_numpy_ranges_and_an_iterator_of_history(bert):
    pairs = np.array([[0, 3], [4, 8]])
    given = wf.span_features(bert, QUESTION, ENGLISH, answer=pairs[0], history=iter(pairs))
    assert given == wf.span_features(bert, QUESTION, ENGLISH, answer=(0, 3), history=pairs.tolist())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tokenizer": "bert"}, "fast transformers tokenizer"),
        ({"question": ["a", "b"]}, "question must be one string"),
        ({"context": None}, "context must be one string"),
        ({"context": ""}, "has no tokens"),
        ({"context": " \n"}, "has no tokens"),
        ({"question": "why " * 400}, "leaves no room"),
        ({"max_length": 38.4}, "max_length counts tokens"),
        ({"stride": -1}, "stride counts tokens"),
        ({"answer": "river"}, "two whole numbers"),
        ({"answer": (1.0, 3.0)}, "two whole numbers"),
        ({"answer": (-1, -1)}, "leave it out if there is no answer"),
        ({"answer": (5, 5)}, "start < end"),
        ({"answer": (5, 999)}, f"<= {len(ENGLISH)}"),
        ({"answer": (3, 4)}, "yields no token"),
        ({"history": (0, 3)}, "list of such pairs"),
        ({"history": None}, "leave it out"),
        ({"history": [(0, 3), (9, 4)]}, r"history\[1\]"),
    ],
)
def test_bad_arguments(bert, change, message):
    with pytest.raises(ValueError, match=message):
        wf.span_features(**{"tokenizer": bert, "question": QUESTION, "context": ENGLISH, **change})


def test_no_answer_needs_a_token_outside_the_context():
    with pytest.raises(ValueError, match="question is empty"):
        wf.span_features(tokenizer_of("byte-level, bare"), "", ENGLISH)


def test_markers_that_the_tokenizer_cannot_pad_go_through_collate(bert):
    history = [characters(ENGLISH, "2015")]
    features = wf.span_features(bert, QUESTION, ENGLISH, history=history, max_length=20, stride=2)
    assert len({len(row) for row in bert.pad(features)["history_marker_ids"]}) > 1
    pad = dict.fromkeys([*bert.model_input_names, "history_marker_ids"], 0)
    batch = wf.Collate(pad=pad, keep=("offsets", "is_max_context"))(features)
    assert bert.decode(batch["input_ids"][batch["history_marker_ids"] == 1]) == "2015"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("after", ["", " now"])
@pytest.mark.parametrize("word", ["cafe\u0301", "Vie\u0323\u0302", "❤\ufe0f", "👩\u200d👧", "ที่นี่"])
def test_a_label_keeps_the_combining_marks_at_its_end(kind, word, after):
    context = f"in {word}{after}"
    feature = whole(tokenizer_of(kind), QUESTION, context, answer=characters(context, word))
    assert labelled(feature, context).strip() == word


def test_half_an_emoji_is_named(bert):
    with pytest.raises(ValueError, match=r"context\[2\] is '.ud83d', half of a character"):
        wf.span_features(bert, QUESTION, "a \ud83d b")
