import copy
import pickle
import warnings

import pytest
import torch
from torch import nn

from wellfed import guard
from wellfed.checks.report import CheckError

LOGITS = torch.randn(4, 3, generator=torch.Generator().manual_seed(0))
IDS, BAD = torch.tensor([0, 1, 2, 1]), torch.tensor([1, 2, 3, 1])
WEIGHT = torch.tensor([1.0, 2, 3])


@pytest.mark.parametrize(
    ("loss", "outputs", "labels"),
    [
        (nn.CrossEntropyLoss(WEIGHT, ignore_index=1, label_smoothing=0.1), LOGITS, IDS),
        (nn.CrossEntropyLoss(reduction="none"), LOGITS, LOGITS.flip(0).softmax(1)),
        (nn.NLLLoss(), LOGITS.log_softmax(1), IDS),
        (nn.BCELoss(), LOGITS.sigmoid(), torch.eye(4, 3)),
        (nn.BCEWithLogitsLoss(pos_weight=WEIGHT), LOGITS, torch.eye(4, 3)),
        (nn.MSELoss(), LOGITS, torch.eye(4, 3)),
        (nn.L1Loss(reduction="sum"), LOGITS, torch.eye(4, 3)),
    ],
)
def test_values_gradients_and_random_state_are_untouched(loss, outputs, labels):
    state, results = torch.get_rng_state(), []
    for function in (loss, guard(loss)):
        leaf = outputs.clone().requires_grad_()
        value = function(leaf, labels)
        value.sum().backward()
        results.append((value, leaf.grad))
    torch.testing.assert_close(*results, rtol=0, atol=0)
    assert torch.equal(state, torch.get_rng_state())


def test_raises_however_it_is_called_and_leaves_the_original_alone():
    loss = nn.CrossEntropyLoss()
    guarded = guard(loss)
    for args, kwargs in [
        ((LOGITS, BAD), {}),
        ((LOGITS,), {"target": BAD}),
        ((), {"target": BAD, "input": LOGITS}),
    ]:
        with pytest.raises(CheckError, match="numbered from 1"):
            guarded(*args, **kwargs)
    with pytest.raises(TypeError, match="target"):
        guarded(LOGITS)
    with pytest.raises(IndexError):
        loss(LOGITS, BAD)


def test_behaves_as_the_loss_does():
    loss = nn.CrossEntropyLoss(WEIGHT)
    guarded = guard(loss).to(torch.float64)
    assert type(guarded) is type(loss)
    assert guarded.state_dict().keys() == loss.state_dict().keys()
    guarded.ignore_index = 3
    assert guarded(LOGITS.double(), BAD).isfinite()
    assert guarded.to("meta").weight.is_meta
    assert loss.weight.dtype == torch.float32


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), guard])
def test_a_copy_still_guards(clone):
    with pytest.raises(CheckError):
        clone(guard(nn.CrossEntropyLoss()))(LOGITS, BAD)


def test_warns_once_for_each_code_at_the_callers_line():
    loss = guard(guard(nn.CrossEntropyLoss(reduction="sum")))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            loss(LOGITS.softmax(1), IDS)
            loss(LOGITS, torch.full((4,), -100))
    codes = [str(warning.message).split()[1] for warning in caught]
    assert codes == ["outputs-not-logits:", "all-labels-ignored:"]
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("loss", [nn.CrossEntropyLoss, nn.functional.mse_loss, nn.CTCLoss(), None])
def test_an_unknown_loss_is_refused_at_once(loss):
    with pytest.raises(TypeError, match="Pass an instance"):
        guard(loss)
