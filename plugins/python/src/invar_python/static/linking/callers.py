"""What the project's calls pass to the functions that lack annotations."""

import json
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from invar_python.static.facts import CALLED, Facts, last_word
from invar_python.static.linking.linker import Linker

Calls = list[dict[str, str]]


class Callers:
    def __init__(self, linker: Linker, facts: Mapping[str, Facts]) -> None:
        self._linker = linker
        self._facts = facts

    def passed_to(self, path: str, function: str) -> dict[str, Calls]:
        """By name, the calls of a function, or of all the methods of its class, since those build its `self`.

        With no name, those of all the file's functions.
        """
        owner = function.partition(".")[0]
        names = (name for name in self._facts[path]["untyped"] if owner in ("", name.partition(".")[0]))
        return {name: calls for name in names if (calls := self._calls_of(path, name))}

    def _calls_of(self, path: str, name: str) -> Calls:
        called = name.removesuffix(".__init__")
        owner, _, word = called.rpartition(".")
        decorators = next(row[3] for row in self._facts[path]["functions"] if row[0] == name)
        # In `Cart.add(cart, 3)` the positions are off by one.
        needs_instance = owner and not {"builtins.staticmethod", "builtins.classmethod"}.intersection(decorators)
        spellings = {f"{owner}{CALLED}.{word}"} | (set() if needs_instance else {called})
        distinct = {
            json.dumps(call): call
            for caller, written, calls in self._by_word.get(word, ())
            if (origin := self._linker.origin(caller, written)) and origin.file == path and origin.name in spellings
            for call in calls
        }
        return [distinct[text] for text in sorted(distinct)]

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[str, str, Calls]]]:
        found = defaultdict(list)
        for path, facts in self._facts.items():
            for written, calls in json.loads(facts["passed"]).items():
                found[last_word(written).lstrip(":")].append((path, written, calls))
        return found
