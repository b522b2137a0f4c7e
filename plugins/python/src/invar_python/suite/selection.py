"""Guessing from names which test files reach a function. A wrong guess costs time, since only a run can tell.

A function's words are its own name, at rank 0, then the names of the functions that mention it, at rank 1, and so on.
A test file scores for each word in it: more for a low rank, and more for a word that few test files have.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from attrs import evolve

from invar_python.confinement.ownership import belongs_to_tests
from invar_python.static.files.discovery import Discovery, read_source
from invar_python.static.project import Project

_MAX_RANK = 4
_MAX_WORDS = 40
_ASSIGNED = re.compile(r"\s*(\w+)\s*[:=]")


class TestIndex:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._texts: dict[str, str] = {}
        self._mentions: dict[str, list[str]] = {}
        self._words: dict[str, dict[str, int]] = {}

    @cached_property
    def files(self) -> list[str]:
        """Those that may hold tests. The runner has the last word."""
        settings = evolve(self._project.settings, exclude_paths=("/build", "/dist"))
        found = Discovery(self._project.context, settings, ()).files
        return sorted(path for path in found if belongs_to_tests(path) and "test" in self._text(path).lower())

    def words_for(self, subject: str) -> dict[str, int]:
        """Each with its rank."""
        if subject not in self._words:
            self._words[subject] = self._ranked_words(subject)
        return self._words[subject]

    def _ranked_words(self, subject: str) -> dict[str, int]:
        path, _, name = subject.partition("::")
        users = sorted(self._project.with_importers([path]), key=lambda user: (user != path, user))
        users = [user for user in users if user == path or not belongs_to_tests(user)]
        ranks = dict.fromkeys(_words_of(name), 0)
        for word in (queue := list(ranks)):
            callers = (caller for user in users for caller in self._mentioning(word, user))
            for caller in callers if ranks[word] < _MAX_RANK else ():
                if len(ranks) >= _MAX_WORDS:
                    return ranks
                if caller not in ranks:
                    ranks[caller] = ranks[word] + 1
                    queue.append(caller)
        return ranks

    def ranked(self, subject: str) -> list[str]:
        """The test files that have any of the words or name the module, the likeliest first."""
        if not self.files:
            return []
        (path, _, name), words = subject.partition("::"), self.words_for(subject)
        module = self._project.files[path].module.rpartition(".")[2].strip("_")
        weights = {**dict.fromkeys([module, *name.split(".")[:-1]], 0.5), **{w: 0.5**rank for w, rank in words.items()}}
        scores: Counter[str] = Counter()
        for word, weight in weights.items():
            files = self._files_with(word)
            scores.update(dict.fromkeys(files, weight / max(len(files), 1)))
        scores.update(file for file in self.files if module in file.rpartition("/")[2].removeprefix("test"))
        return [file for file, _ in scores.most_common() if not file.endswith("conftest.py")]

    def _files_with(self, word: str) -> list[str]:
        if word not in self._mentions:
            self._mentions[word] = [file for file in self.files if any(_places(word, self._text(file)))]
        return self._mentions[word]

    def _mentioning(self, word: str, path: str) -> Iterator[str]:
        """The words of the functions in a file that have the word, and the names that are assigned it."""
        text = self._text(path)
        for place in _places(word, text):
            line = text.count("\n", 0, place.start()) + 1
            functions = (function for function in self._project.files[path].functions if not function.is_class)
            if holder := next((function for function in functions if function.line <= line <= function.end_line), None):
                yield from _words_of(holder.name)
            elif assigned := _ASSIGNED.match(text, text.rfind("\n", 0, place.start()) + 1):
                yield assigned[1]

    def _text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = ""
            with suppress(OSError):
                self._texts[path] = read_source(f"{self._project.context.root}/{path}").decode(errors="replace")
        return self._texts[path]


def _words_of(name: str) -> list[str]:
    """What code that calls a function writes. Nobody writes the name of a special method.

    >>> _words_of("Cart.total.setter"), _words_of("Cart.__len__")
    (['total'], ['Cart'])
    """
    parts = name.partition("@")[0].removesuffix(".setter").removesuffix(".deleter").split(".")
    return [part for part in parts if not (part.startswith("__") and part.endswith("__"))][-1:]


def _places(word: str, text: str) -> Iterator[re.Match[str]]:
    # With the word first, the pattern is searched for as quickly as plain text.
    return re.finditer(rf"{re.escape(word)}(?<!\w{re.escape(word)})\b", text) if word in text else iter(())
