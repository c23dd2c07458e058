"""The package's messages: each is marked, translated, compiled, and called with its facts."""

import ast
import gettext
from string import Formatter

import polib
import pytest

from tools import editions
from tools.editions import extraction, messages

each_part = pytest.mark.parametrize("part", extraction.parts())
each_language = pytest.mark.parametrize("language", editions.languages())


@each_part
def test_no_sentence_escapes_the_catalogues(part):
    assert list(extraction.escapes_of(part)) == []


@each_part
@each_language
def test_no_message_is_missing_stale_or_unfit(part, language):
    faults = list(messages.faults(language, messages.refreshed(language, part)))
    assert faults == [], "see docs/translating.md"


@each_language
def test_the_compiled_catalogue_is_current_and_its_parts_agree(language):
    whole, conflicts = messages.merged(language)
    assert conflicts == []
    assert messages.compiled_path(language).read_bytes() == whole.to_binary(), (
        "run `python run.py translate`"
    )
    with messages.compiled_path(language).open("rb") as file:
        assert gettext.GNUTranslations(file).gettext("warning") == "警告"
    assert {path.stem for path in messages.folder_of(language).glob("*.po")} <= {
        *extraction.parts()
    }


def calls_with_literal_templates(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        name = ast.unparse(node.func) if isinstance(node, ast.Call) else None
        if name in ("say", "say_count", "NotYet"):
            templates = node.args[: len(extraction.KEYWORDS[name])]
            if all(isinstance(template, ast.Constant) for template in templates):
                yield node, name, [template.value for template in templates]


@each_part
def test_each_call_passes_the_facts_that_its_template_names(part):
    for path in extraction.parts()[part]:
        for call, name, templates in calls_with_literal_templates(path):
            given = {keyword.arg for keyword in call.keywords}
            given |= {"count"} if name == "say_count" else set()
            fields = (field for text in templates for _, field, _, _ in Formatter().parse(text))
            named = {field for field in fields if field is not None}
            assert all(field.isidentifier() for field in named), f"{path.name}:{call.lineno}"
            assert named <= given or None in given, f"{path.name}:{call.lineno}"


@pytest.mark.parametrize(
    ("stored", "translation", "fault"),
    [
        ("Another thing altogether", "别的", "missing"),
        ("Row {row} has {share:.0%} of them.", "第 {row} 行占 {share:.0%}。", "stale"),
        (None, "第 {line} 行占 {share:.0%}。", "placeholders must be {row}, {share:.0%}"),
        (None, "第 {row} 行占 {share}。", "placeholders must be"),
        (None, "第 {row} 行占 {share:.0%}}。", "brace is unmatched"),
        (None, "第 {row} 行资料占 {share:.0%}。", "write 数据"),
        (None, "Row {row} has {share:.0%} of the ids.", "still in English"),
    ],
)
def test_a_faulty_message_is_named(stored, translation, fault):
    english = "Row {row} has {share:.0%} of the ids."
    old = editions.new_catalogue("zh-CN")
    old.append(polib.POEntry(msgid=stored or english, msgstr=translation))
    wanted = [polib.POEntry(msgid=english, occurrences=[("rules.py", "")])]
    first, *_ = messages.faults("zh-CN", editions.refreshed(old, wanted))
    assert first.startswith(f"rules.py, {english!r}: ") and fault in first


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("def f(n):\n    raise ValueError(f'There are {n}.')", "to say()"),
        ("def f(n):\n    return f'<td style=\"border:{n} solid red\">no label</td>'", "to say()"),
        ("TITLE = say('The order')", "runs on import"),
        ("def f(title=say('The order')): ...", "runs on import"),
        ("def f(n):\n    return say('One' if n else 'None')", "one literal"),
        ("def f(n):\n    return f'{say(\"Rows\")}: {n}'", "f-string"),
    ],
)
def test_each_way_to_escape_is_named(source, advice):
    ((_, found),) = extraction.escapes(source)
    assert advice in found
