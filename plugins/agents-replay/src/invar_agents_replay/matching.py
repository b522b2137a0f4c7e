"""Finding a request among the recorded ones."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from os.path import commonprefix
from typing import Any

import attrs
from attrs import frozen

from invar_agents_replay.hiding import MARKERS
from invar_agents_replay.recordings import Asked
from invar_agents_replay.texts import Place
from invar_core import Masker

_ABSENT = object()
_CONTEXT, _WIDTH, _SHOWN = 30, 160, 3


@frozen
class Difference:
    place: Place
    recorded: Any
    sent: Any


class Matcher:
    """A recorded text has holes: its secrets' markers, and what the volatile patterns match in it.

    A text that is sent matches if it differs only in the holes, and has a value of the same kind in each. That tells
    what each recorded value is now, so a response can quote the id that a tool made in this run.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._fillings = [*MARKERS.values(), *patterns]
        self._holes = re.compile("|".join(f"(?P<_{kind}>{hole})" for kind, hole in enumerate([*MARKERS, *patterns])))
        self._template = lru_cache(maxsize=None)(self._new_template)

    def differences(self, recorded: Asked, sent: Asked, values: dict[str, str]) -> Iterator[Difference]:
        """`values` gets what stands in the holes."""
        return self._differences(attrs.asdict(recorded, recurse=False), attrs.asdict(sent, recurse=False), (), values)

    def _differences(self, recorded: Any, sent: Any, place: Place, values: dict[str, str]) -> Iterator[Difference]:
        if recorded == sent:
            return
        if isinstance(recorded, list) and isinstance(sent, list):
            recorded, sent = dict(enumerate(recorded)), dict(enumerate(sent))
        if isinstance(recorded, dict) and isinstance(sent, dict):
            names = self._renamed(recorded, sent, values)
            sent = {names.get(key, key): value for key, value in sent.items()}
            for key in recorded | sent:
                yield from self._differences(recorded.get(key, _ABSENT), sent.get(key, _ABSENT), (*place, key), values)
        elif not self._fits(recorded, sent, values):
            yield Difference(place, recorded, sent)

    def _renamed(self, recorded: dict[Any, Any], sent: dict[Any, Any], values: dict[str, str]) -> dict[Any, Any]:
        """Keys have holes too, where an object is keyed by ids."""
        pairs = zip(
            (key for key in recorded if key not in sent), (key for key in sent if key not in recorded), strict=False
        )
        return {new: old for old, new in pairs if self._fits(old, new, values)}

    def _fits(self, recorded: object, sent: object, values: dict[str, str]) -> bool:
        if not (isinstance(recorded, str) and isinstance(sent, str) and self._holes.search(recorded)):
            return False
        template, olds = self._template(recorded)
        if found := template.fullmatch(sent):
            values.update({old: new for number, old in enumerate(olds) if (new := found[f"_{number}"]) != old})
        return bool(found)

    def _new_template(self, recorded: str) -> tuple[re.Pattern[str], list[str]]:
        """Each hole and the text after it are an atomic group, so a mismatch does not try every way to fill them."""
        holes = list(self._holes.finditer(recorded))
        pieces = [re.escape(recorded[: holes[0].start()])]
        for number, (hole, following) in enumerate(zip(holes, [*holes[1:], None], strict=True)):
            filling = self._fillings[int(str(hole.lastgroup)[1:])]
            after = re.escape(recorded[hole.end() : following and following.start()]) + ("" if following else r"\Z")
            pieces.append(f"(?>(?P<_{number}>{filling}){after})")
        return re.compile("".join(pieces)), [hole[0] for hole in holes]

    def shown(self, differences: Sequence[Difference], masker: Masker) -> str:
        lines = []
        for difference in differences[:_SHOWN]:
            place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in difference.place)
            texts = [masker.text(_as_text(side), by_label=True) for side in (difference.recorded, difference.sent)]
            start = max(self._first_change(*texts) - _CONTEXT, 0)
            recorded, sent = ("…" * bool(start) + _cut(text[start:]) for text in texts)
            lines += [
                f"  {place.removeprefix('.json')[1:] or 'body'}",
                f"    recorded: {recorded}",
                f"    now:      {sent}",
            ]
        more = [f"  and {len(differences) - _SHOWN} more"] * (len(differences) > _SHOWN)
        return "\n".join([*lines, *more])

    def _first_change(self, recorded: str, sent: str) -> int:
        """Holes before it are passed over."""
        position = 0
        while True:
            position += len(commonprefix([recorded[position:], sent[position:]]))  # noqa: RUF071
            holes = [
                next((hole for hole in self._holes.finditer(text) if hole.start() <= position < hole.end()), None)
                for text in (recorded, sent)
            ]
            if not (holes[0] and holes[1] and holes[0].span() == holes[1].span()):
                return position
            position = holes[0].end()


def _as_text(value: object) -> str:
    return "nothing" if value is _ABSENT else json.dumps(value, ensure_ascii=False)


def _cut(text: str) -> str:
    return text if len(text) <= _WIDTH else f"{text[:_WIDTH]}…"
