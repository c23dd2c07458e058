"""`gather` across real devices. It needs only torch, transformers and pytest."""

import copy

import pytest
import torch

import wellfed as wf

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def devices():
    return ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]


@pytest.mark.parametrize("target", ["cpu", "cuda:0", 0])
def test_values_arrive_and_gradients_return_to_each_device(target):
    leaves = [torch.ones(2, 3, device=device, requires_grad=True) for device in devices()]
    outputs = [{"rows": x * (i + 1), "sum": x.sum(), "count": 2} for i, x in enumerate(leaves)]
    joined = wf.gather(outputs, device=target)
    assert {part.device for part in joined.values()} == {torch.device(target)}
    assert joined["rows"][::2, 0].tolist() == list(range(1, len(leaves) + 1))
    (joined["rows"].sum() + joined["sum"].sum()).backward()
    for index, leaf in enumerate(leaves):
        assert torch.equal(leaf.grad, torch.full_like(leaf, index + 2))


@pytest.mark.parametrize("dim", [0, 1])
def test_it_agrees_with_torchs_own_gather(dim):
    outputs = [
        {"a": (torch.rand(2, 3, device=device), None)} for device in devices()[1:] for _ in range(2)
    ]
    ours, theirs = wf.gather(outputs, 0, dim), torch.nn.parallel.gather(outputs, 0, dim)
    assert torch.equal(ours["a"][0], theirs["a"][0]) and ours["a"][1] is None


def test_a_transformers_model_split_over_devices_equals_the_whole():
    from transformers import BertConfig, BertForSequenceClassification

    config = BertConfig(
        vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    model = BertForSequenceClassification(config).double().eval()
    ids = torch.randint(9, (2 * len(devices()), 5))
    replicas = [copy.deepcopy(model).to(device) for device in devices()]
    parts = [m(rows.to(m.device)) for m, rows in zip(replicas, ids.split(2), strict=True)]
    joined, whole = wf.gather(parts, device="cuda"), model(ids)
    assert type(joined) is type(whole) and joined.logits.is_cuda
    torch.testing.assert_close(joined.logits.cpu(), whole.logits)
    joined.logits.sum().backward()
    whole.logits.sum().backward()
    summed = sum(replica.classifier.weight.grad.cpu() for replica in replicas)
    torch.testing.assert_close(summed, model.classifier.weight.grad)
