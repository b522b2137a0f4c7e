"""Differences that show only on what the project's tests pass, on variations of that, or on its kindred."""

import re

import pytest

from projects import Sandbox
from version_pairs import commit_then_edit

FILES = {
    "pyproject.toml": '[tool.invar.guard]\nskip_verifiers = ["mypy"]\nmax_paths = 2\nmax_examples = 40\n',
    "shop.py": """
        import datetime as dt
        import threading

        class Queue:
            def __init__(self, name):
                self._name, self.<<_items|||_jobs>>, self._lock = name, [], threading.Lock()

            def __iadd__(self, job):
                self.<<_items|||_jobs>>.append(job)
                return self

            def __len__(self):
                return len(self.<<_items|||_jobs>>)

        def is_busy(queue):
            return len(queue) > <<2|||3>>

        def load(queue):
            return <<len(queue) * 2|||2 * len(queue)>>

        def best(scores, key):
            return <<max|||min>>(scores, key=key)

        class Tag:
            def __init__(self, text):
                self.text = text

            def again(self):
                return <<type(self)|||Tag>>(self.text)

        def size(value):
            if isinstance(value, bytes):
                return len(value) <<+ 1|||>>
            return len(value)

        class Kind(tuple):
            pass

        WORD = Kind(["word"])
        WORD.parent = Kind()

        def weight(kind):
            return <<1|||2>> if kind is WORD else 0

        def is_today(day: dt.date) -> bool:
            return (day - dt.date.today()).days <<== 0|||in (0, 1)>>
    """,
    "test_shop.py": """
        from shop import WORD, Queue, Tag, best, is_busy, load, size, weight

        def test_all():
            queue = Queue("mail")
            queue += "job"
            assert not is_busy(queue) and load(queue) == 2
            assert best(iter([4]), lambda score: -score) == 4
            assert Tag("a").again().text == "a" and size("ab") == 2
            assert weight(WORD)
    """,
}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    project = commit_then_edit(Sandbox(tmp_path_factory.mktemp("values")), FILES)
    issues = project.invar("guard", "--base", "HEAD", "--json").issues("behaviour_changed")
    return {issue["subject"].partition("::")[2]: issue["evidence"]["call"] for issue in issues}


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("is_busy", r"is_busy\(\(lambda it: \[it(, it.__iadd__\(''\)){3}\]\[0\]\)\(Queue\(''\)\)\)"),
        ("best", r"best\(iter\(\[\d, \d\]\), \(lambda score: -score\)\)"),
        ("Tag.again", r"type\('Subclass', \(Tag,\), \{\}\)\(''\).again\(\)"),
        ("size", r"size\(b''\)"),
        ("weight", r"weight\(WORD\)"),
        ("is_today", r"is_today\(dt.date\(\d+, \d+, \d+\)\)"),
    ],
)
def test_the_difference_is_found_and_written_as_a_call(calls, name, call):
    assert re.fullmatch(call, calls[name]), calls[name]


def test_a_renamed_private_attribute_is_no_difference(calls):
    assert set(calls) == {"is_busy", "best", "Tag.again", "size", "weight", "is_today"}
