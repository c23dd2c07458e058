from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import wellfed as wf

Pair = namedtuple("Pair", "first second")


@dataclass
class Result:
    scores: object


@given(st.lists(st.integers(0, 3), min_size=1, max_size=4), st.integers(-2, 1))
def test_gather_undoes_a_split_and_keeps_gradients(sizes, dim):
    whole = torch.arange(2.0 * sum(sizes)).reshape(-1, 2).movedim(0, dim).requires_grad_()
    parts = whole.split(sizes, dim)
    joined = wf.gather([{"a": Pair([Result(p)], (p.detach().numpy(),))} for p in parts], dim=dim)
    (result,), (array,) = joined["a"].first, joined["a"].second
    assert torch.equal(result.scores, whole)
    np.testing.assert_array_equal(array, whole.detach().numpy(), strict=True)
    (result.scores**2).sum().backward()
    assert torch.equal(whole.grad, 2 * whole)


@pytest.mark.parametrize("form", [float, np.float32, np.array, torch.tensor])
def test_scalars_become_a_vector_whatever_the_dim(form):
    assert wf.gather([form(0.5), form(1.5)], dim=1).tolist() == [0.5, 1.5]


def test_none_strings_and_lists_of_rows():
    first = {"none": None, "name": "ab", "texts": ["a", "b"], "ids": [[1], [2, 3]]}
    second = {"none": None, "name": "cd", "texts": [], "ids": [[4]]}
    joined = {"none": None, "name": ["ab", "cd"], "texts": ["a", "b"], "ids": [[1], [2, 3], [4]]}
    assert wf.gather(iter([first, second])) == joined
    assert wf.gather([np.array(["a"]), np.array(["bcd"])]).tolist() == ["a", "bcd"]


def test_tensors_and_numbers_move_to_the_device():
    joined = wf.gather([(torch.ones(2), 1), (torch.ones(1), 2)], device="meta")
    assert [part.device.type for part in joined] == ["meta", "meta"]


def test_a_transformers_model_in_two_parts_equals_the_whole():
    from transformers import BertConfig, BertForSequenceClassification

    config = BertConfig(
        vocab_size=9, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4
    )
    model = BertForSequenceClassification(config).double().eval()
    ids, labels = torch.arange(9).reshape(3, 3), torch.tensor([0, 1, 1])
    whole, *parts = (
        model(ids[rows], labels=labels[rows], output_hidden_states=True)
        for rows in (slice(3), slice(2), slice(2, 3))
    )
    joined = wf.gather(parts)
    assert type(joined) is type(whole) and joined.attentions is None
    torch.testing.assert_close(joined.logits, whole["logits"])
    torch.testing.assert_close(joined["hidden_states"], whole.hidden_states)
    loss = (2 * joined.loss[0] + joined.loss[1]) / 3
    weights = list(model.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(x, weights) for x in (loss, whole.loss)))


def test_a_language_models_caches_are_listed():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(vocab_size=9, n_embd=4, n_layer=1, n_head=1))
    parts = [model(torch.ones(rows, 3, dtype=torch.long), use_cache=True) for rows in (2, 1)]
    joined = wf.gather(parts)
    assert joined.logits.shape == (3, 3, 9)
    assert joined.to_tuple()[1] == [part.to_tuple()[1] for part in parts]


@pytest.mark.parametrize(
    ("values", "dim", "message"),
    [
        ([torch.ones(1), None], 0, "output 1 has type NoneType"),
        (["a", None], 0, "output 1 has type NoneType"),
        ([torch.ones(1, 2), torch.ones(3, 4)], 0, r"output 1 has shape \(\*, 4\)"),
        ([np.ones((1, 2)), np.ones((3, 4))], 1, r"output 1 has shape \(3, \*\)"),
        ([torch.ones(1), torch.ones(())], 0, "output 1 has rank 0"),
        ([torch.ones(1), torch.ones(1)], 1, "output 0 has rank 1.*dim=1"),
        ([torch.ones(1), torch.tensor([2**24 + 1])], 0, "output 1 has values"),
        ([np.ones(1), np.array([2**53 + 1])], 0, "output 1 has values"),
        ([np.ones(1), np.array(["a"])], 0, "output 1 has dtype"),
        ([(1, 2), (1,)], 0, "output 1 has length 1"),
    ],
)
def test_an_error_names_the_field_and_the_output(values, dim, message):
    with pytest.raises(ValueError, match=f"field 'x', {message}"):
        wf.gather([{"x": value} for value in values], dim=dim)


def test_missing_keys_no_outputs_and_one_bare_output():
    with pytest.raises(ValueError, match="field 'loss', output 1 lacks this key"):
        wf.gather([{"loss": 1}, {}])
    with pytest.raises(ValueError, match="no outputs"):
        wf.gather([])
    for bare in ({"loss": 1}, torch.ones(2, 3), np.ones((2, 3))):
        with pytest.raises(TypeError, match="list of outputs"):
            wf.gather(bare)


@pytest.mark.parametrize("form", [np.asarray, torch.from_numpy])
def test_the_widest_dtype_wins(form):
    joined = wf.gather([form(np.int32([7])), form(np.int64([2**40]))])
    assert joined.tolist() == [7, 2**40] and type(joined) is type(form(np.ones(1)))
