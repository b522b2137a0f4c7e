"""What every reader of recordings must report."""

import json
import re
from collections.abc import Iterator
from typing import Any

from invar_agents.result import AgentResult
from invar_agents.values import parsed_json
from invar_core import UsageError


class ReaderConformance:
    """Subclass it as `Test…` in a pytest file, and write `sample`, `read` and `type_names`.

    It damages the sample in every place, one at a time. Whatever the reader then loses, it must own up to.
    """

    type_names: tuple[str, ...] = ()
    """The words in the sample that say what a block, an item or a span is."""

    def sample(self) -> Any:
        """A run as JSON data: "One moment.", `search(city="Rome")`, `book(party=20)`, which fails, and "Sorry."."""
        raise NotImplementedError

    def read(self, recording: Any) -> AgentResult:
        raise NotImplementedError

    def test_the_sample(self) -> None:
        result = self.read(self.sample())
        calls = [(call.name, call.args, call.success) for call in result.tool_calls]
        assert calls == [("search", {"city": "Rome"}, True), ("book", {"party": 20}, False)]
        assert [(reply.text, reply.calls_before) for reply in result.replies] == [("One moment.", 0), ("Sorry.", 2)]
        assert (result.final_output, result.gaps) == ("Sorry.", [])

    def test_an_unknown_type_hides_nothing(self) -> None:
        text = json.dumps(self.sample())
        assert self.type_names and all(name in text for name in self.type_names)
        for match in re.finditer("|".join(rf'(?<="){re.escape(name)}(?=\\*")' for name in self.type_names), text):
            self._owns_up(json.loads(f"{text[: match.start()]}hologram{text[match.end() :]}"))

    def test_json_that_was_cut_short_hides_nothing(self) -> None:
        for damaged in _cut_in_one_place(self.sample()):
            self._owns_up(damaged)

    def _owns_up(self, damaged: object) -> None:
        whole = self.read(self.sample())
        try:
            result = self.read(damaged)
        except UsageError:
            return
        if [call.name for call in result.tool_calls] != [call.name for call in whole.tool_calls]:
            assert result.why_incomplete("calls"), f"a call was lost from {damaged}"
        elif [call.args for call in result.tool_calls] != [call.args for call in whole.tool_calls]:
            changed = [
                now for now, was in zip(result.tool_calls, whole.tool_calls, strict=True) if now.args != was.args
            ]
            is_kept = all("raw" in call.args for call in changed)  # a model may itself write broken JSON
            assert is_kept or result.why_incomplete("arguments"), f"arguments were lost from {damaged}"
        if [reply.text for reply in result.replies] != [reply.text for reply in whole.replies]:
            assert result.why_incomplete("replies"), f"a reply was lost from {damaged}"


def _cut_in_one_place(value: object) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from ({**value, key: cut} for key, item in value.items() for cut in _cut_in_one_place(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], cut, *value[index + 1 :]] for cut in _cut_in_one_place(item))
    elif isinstance(value, str) and isinstance(parsed_json(value), dict | list):
        yield value[:-2]
