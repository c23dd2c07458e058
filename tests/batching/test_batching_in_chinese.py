import pytest
import torch
from torch.utils.data import DataLoader

import wellfed as wf
from wellfed._language import speaking

UNEVEN = [{"ids": [1, 2]}, {"ids": [3]}]


def test_an_error_in_a_spawned_worker_is_in_the_chosen_language():
    loader = DataLoader(
        UNEVEN, 2, collate_fn=wf.Collate(), num_workers=1, multiprocessing_context="spawn"
    )
    with speaking("zh-TW"), pytest.raises(ValueError, match="worker process 0") as caught:
        next(iter(loader))
    assert "欄位 'ids' 裡，第 1 筆資料的形狀是 (1,)，第 0 筆資料卻是 (2,)。如果" in str(
        caught.value
    )


def test_gather_speaks_of_outputs():
    with speaking("zh-CN"), pytest.raises(ValueError) as caught:
        wf.gather([torch.zeros(2), torch.zeros(2, 2)])
    assert str(caught.value) == (
        "这个批次里，第 1 个输出有 2 个轴，第 0 个输出却有 1 个。每个输出的结构必须相同。"
    )


@pytest.mark.parametrize("language", ["en", "zh-CN", "zh-TW"])
@pytest.mark.parametrize("value", [None, {"a": 1}, object()], ids=["none", "dict", "object"])
def test_braces_in_a_name_are_not_a_template(language, value):
    with speaking(language), pytest.raises(ValueError, match=r"keep=\('\{0\}',\)"):
        wf.Collate()([{"{0}": 1}, {"{0}": value}])
