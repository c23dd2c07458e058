import html
import logging
import re
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from transformers import BertTokenizer

from wellfed import show
from wellfed._language import speaking
from wellfed.show._trace import Run, Span

pytestmark = pytest.mark.filterwarnings("error")

TITLE = "打乱之后，每个批次里 10 个类别都有；緩衝區太小的話，前 3,000 筆資料仍然只有同一個類別"
A, B = "先把全部样本完全打乱，然后再分成批次", "緩衝區只放得下一百筆資料，幾乎沒有打亂"
NAMES = ["体育新闻与赛事报道", "財經與股市即時消息", "科学技术", "娛樂", "国际政治与外交关系"]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "好", "書"]
BERT = BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)})
RUN = Run(
    (Span("读取", 0, 1), Span("解碼", 0, 1, 0), Span("wait", 0, 1), Span("train", 1, 2)), (2,)
)
PIXELS = np.random.default_rng(0).normal(size=(8, 6, 6, 3))
CAPTIONS = [*NAMES, *NAMES[:3]]
WINDOW = {"offsets": [None, (0, 2), (2, 5)], "start_positions": 1, "end_positions": 2}
TAUGHT = {
    "input_ids": [5, 6, 5, 6, 0],
    "labels": [5, 6, -100, 6, 0],
    "position_ids": [0, 1, 0, 1, 2],
}
MASKS = {"attention_mask": [[1, 1, 0], [1, 0, 0]], "labels": [-100, 1]}

PICTURES = {
    "bars": lambda: show.bars({A: 0.8, B: 0.4}, axis=A * 2, title=TITLE, intervals={B: (0.3, 0.5)}),
    "class_mix": lambda: show.class_mix({A * 3: [[0, 1], [2, 3], [4, -100]]}, names=NAMES),
    "confusion": lambda: show.confusion([0, -100], [1, 1], names=NAMES * 3, title=TITLE),
    "curves": lambda: show.curves({A: [3, 1], B: [3, 2]}, x=A, y=B, title=TITLE),
    "explore": lambda: show.explore({A: show.tokens("好", BERT)}),
    "histogram": lambda: show.histogram([3, 5, 9] * 200 + [900], cutoff=4),
    "images": lambda: show.images(
        {A: PIXELS, B: -PIXELS},
        title=TITLE,
        captions={A: CAPTIONS, B: CAPTIONS[::-1]},
        true_captions=CAPTIONS,
        originals=PIXELS,
    ),
    "lanes": lambda: show.lanes({A: [(B, 1), (A, 3)], B: [("", 1), (A, 1)]}, title=TITLE),
    "loss_mask": lambda: show.loss_mask([TAUGHT] * 2, BERT, rows=1),
    "order": lambda: show.order({A: [2, 1, 0], B: [0, 1, 2], A * 2: [1, 0, 2]}),
    "padding": lambda: show.padding({A: MASKS, B: MASKS, A * 2: MASKS}, names=NAMES),
    "packing": lambda: show.padding([[[1, 1, 2, 0]], [[1, 2]]]),
    "slots": lambda: show.slots(PIXELS[:2], np.ones((2, 5, 6, 6)), counts=[3, 1], title=TITLE),
    "spans": lambda: show.spans(A, [WINDOW] * 2, answer=(0, 5), history=[(6, 8)], overlap=True),
    "tiles": lambda: show.tiles({A: NAMES, B: NAMES[::-1]}, color_by=str, reference=A),
    "timeline": lambda: show.timeline({A: RUN, B * 2: RUN}),
    "tokens": lambda: show.tokens({A: "好書好壞好", B: [[2, 5, 3, 0, 0]] * 9}, BERT, width=4),
    "verdicts": lambda: show.verdicts(
        {A: ["通过", A, B], B: ["拒絕", "拒絕", "通过"]}, judges=[A, B, "检查"], title=TITLE
    ),
}
KEPT_IN_ENGLISH = {"token", "id", "worker", "rows=", "CLS", "SEP", "PAD", "UNK"}


@pytest.fixture
def drawn(monkeypatch):
    """Each text that lands in a saved figure, with its box."""
    texts, draw, save = {}, Text.draw, Figure.savefig

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            texts[text] = text.get_window_extent(renderer)

    def save_and_record(figure, *arguments, **options):
        save(figure, *arguments, **options)
        with monkeypatch.context() as patch:
            patch.setattr(Text, "draw", record)
            figure.set_layout_engine("none")
            figure.draw_without_rendering()

    monkeypatch.setattr(Figure, "savefig", save_and_record)
    return texts


@pytest.mark.parametrize("language", ["zh-CN", "zh-TW"])
@pytest.mark.parametrize("kind", PICTURES)
def test_a_picture_is_all_chinese_and_legible(kind, language, drawn, caplog):
    with speaking(language), caplog.at_level(logging.WARNING):
        picture = PICTURES[kind]()
    assert not caplog.records
    assert bool(drawn) == bool(picture.png)
    page = html.unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", picture.html or ""))
    words = " ".join([picture.text, page, *(text.get_text() for text in drawn)])
    assert set(re.findall("[A-Za-z]+=?", words)) <= KEPT_IN_ENGLISH
    for text, box in drawn.items():
        assert all(text.figure.bbox.contains(*corner) for corner in box.corners()), text
    for (one, box), (other, other_box) in combinations(drawn.items(), 2):
        assert not box.overlaps(other_box), (one, other)


def test_every_kind_of_picture_is_drawn():
    assert {name for name in show.__all__ if name.islower()} <= set(PICTURES)


def test_chinese_names_have_glyphs_in_an_english_picture(caplog):
    picture = show.class_mix([[0, 1]], names=NAMES, title=TITLE)
    assert "pipeline: 1 batch, with" in picture.text and not caplog.records


def test_a_users_title_is_never_looked_up():
    with speaking("zh-CN"):
        assert show.spans(A, []).text.startswith("文章和它的各个窗口\n")
        for title in ("The passage and its windows", "{braces}"):
            assert show.spans(A, [], title=title).text.startswith(f"{title}\n")


def test_a_row_without_a_name_finds_its_captions_in_any_language():
    with speaking("zh-TW"):
        picture = show.images(np.ones((1, 2, 2)), title="貓", captions={"images": ["黑貓"]})
    assert picture.text == "貓\n影像：1 張影像，形狀為 (2, 2)：黑貓"


def test_an_error_is_chinese():
    with speaking("zh-TW"), pytest.raises(ValueError, match=r"^沒有東西可以畫。.*（管線）。$"):
        show.order({})


def test_a_long_passage_is_cut_by_its_width():
    assert f"'{'長' * 10} … {'長' * 10}'" in show.spans("長" * 40, [], answer=(0, 40)).text
