"""Each exercise, as its notebook has it: the stub, the solution, and known wrong answers."""

import ast
import contextlib
import re
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from unittest.mock import patch

import pytest

from tools import lessons
from wellfed import _language
from wellfed.exercises._runner import checkers_of, judge, retired_checkers_of

LESSONS = [source.name[:2] for source in lessons.sources()]


@dataclass
class Exercise:
    id: str
    answer: str
    stub: str
    folded: object
    earlier_code: list

    def verdict_on(self, code):
        """Run the code beside the lesson's imports, definitions and literals, and judge it."""
        namespace = {"__name__": "lesson"}
        for node in (node for cell in self.earlier_code for node in ast.parse(cell).body):
            if is_definition(node):
                # A definition may lean on a value that only the running lesson has.
                with contextlib.suppress(NameError, ModuleNotFoundError):
                    exec(ast.unparse(node), namespace)
        exec(code, namespace)
        return judge(self.id, eval(self.answer, namespace))


def is_definition(node):
    if isinstance(node, ast.Assign):
        return not any(isinstance(part, ast.Call | ast.Attribute) for part in ast.walk(node))
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


def exercises_in(source):
    cells, earlier = lessons.read_source(source).cells, []
    for cell, following in zip(cells, [*cells[1:], None], strict=True):
        if "exercise" in lessons.tags(cell):
            *stub, last = ast.parse(cell.source).body
            assert ast.unparse(last).startswith("wf.check("), f"{source.name}: {cell.source}"
            exercise_id, answer = last.value.args
            stub = "\n".join(map(ast.unparse, stub))
            yield Exercise(exercise_id.value, ast.unparse(answer), stub, following, list(earlier))
        elif cell.cell_type == "code" and "claim" not in lessons.tags(cell):
            earlier.append(cell.source)


@pytest.fixture(
    params=[exercise for source in lessons.sources() for exercise in exercises_in(source)],
    ids=lambda exercise: f"lesson{exercise.id}",
)
def exercise(request):
    return request.param


@pytest.mark.parametrize("source", lessons.sources(), ids=lambda path: f"lesson{path.name[:2]}")
def test_a_lessons_exercises_are_its_checkers_in_order(source):
    assert [exercise.id for exercise in exercises_in(source)] == list(checkers_of(source.name[:2]))


def test_stub_reads_as_not_attempted(exercise):
    verdict = exercise.verdict_on(exercise.stub)
    assert verdict.status == "Not attempted", verdict.message


def test_solution_passes(exercise):
    assert exercise.folded.cell_type == "markdown" and lessons.tags(exercise.folded) == ["solution"]
    pattern = r"<details><summary>(\w+)</summary>\n\n(.*?)\n\n</details>"
    folds = dict(re.findall(pattern, exercise.folded.source, re.DOTALL))
    assert list(folds) == ["Hint", "Solution"]
    solution = re.search(r"```python\n(.*?)```", folds["Solution"], re.DOTALL)[1]
    verdict = exercise.verdict_on(solution)
    assert verdict.status == "Correct", verdict.message


def planted(lesson):
    return import_module(f"tests.exercises.wrong_answers.lesson_{lesson}")


def test_each_wrong_answer_gets_its_own_diagnosis(exercise):
    assert_diagnoses(exercise.id)


@pytest.mark.parametrize("lesson", LESSONS, ids="lesson{}".format)
def test_other_right_answers_pass_and_retired_checkers_still_judge(lesson):
    right = getattr(planted(lesson), "RIGHT", {})
    for exercise_id, answers in right.items():
        for answer in answers:
            verdict = judge(exercise_id, answer)
            assert verdict.status == "Correct", verdict.message
    for exercise_id in retired_checkers_of(lesson):
        assert right[exercise_id]
        assert_diagnoses(exercise_id)


class Listener:
    """Stands in for a language's catalogue, and notes each template with its translation."""

    def __init__(self, catalogue):
        self.catalogue, self.heard = catalogue, {}

    def gettext(self, template):
        return self.heard.setdefault(template, self.catalogue.gettext(template))

    def ngettext(self, singular, plural, count):
        self.heard[singular] = self.catalogue.ngettext(singular, plural, count)
        return self.heard[singular]


@cache
def judged(exercise_id, phrase, language):
    listener = Listener(_language._catalogue(language))
    with _language.speaking(language), patch.object(_language, "_catalogue", lambda _: listener):
        verdict = judge(exercise_id, planted(exercise_id[:2]).WRONG[exercise_id][phrase])
    return verdict, listener.heard


def has_chinese(text):
    return bool(re.search(r"[\u4e00-\u9fff]", text))


@pytest.mark.parametrize("language", ["zh-CN", "zh-TW"])
@pytest.mark.parametrize("lesson", LESSONS, ids="lesson{}".format)
def test_each_wrong_answer_gets_the_same_diagnosis_in(lesson, language):
    for exercise_id, answers in planted(lesson).WRONG.items():
        for phrase in answers:
            verdict, heard = judged(exercise_id, phrase, language)
            assert verdict.status == "Not yet" and has_chinese(verdict.message), phrase
            assert list(heard) == list(judged(exercise_id, phrase, "en")[1]), phrase
            for template, translation in heard.items():
                is_sentence = re.search(r"[a-z]+ [a-z]+ [a-z]+", template)
                assert has_chinese(translation) or not is_sentence, template


def assert_diagnoses(exercise_id):
    diagnoses = set()
    for phrase in planted(exercise_id[:2]).WRONG[exercise_id]:
        verdict, _ = judged(exercise_id, phrase, "en")
        assert verdict.status == "Not yet", phrase
        assert phrase in verdict.message
        if not verdict.message.startswith(("Your code raised", "Trying your answer raised")):
            diagnoses.add(verdict.message)
    assert len(diagnoses) >= 2
