"""Streamed responses, whose text comes in pieces."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any

from invar_agents_replay.texts import Place, leaves, map_texts

_PIECE_KEYS = {"arguments", "content", "delta", "partial_json", "refusal", "response", "text", "thinking"}
_PIECE_KEYS |= {"reasoning", "reasoning_content"}
_OWNER_KEYS = {"index", "item_id", "content_index"}


def parse_events(stream: str) -> Iterator[dict[str, Any]]:
    """Server-sent events. Data that is JSON is under `json`, and other data under `data`."""
    for block in re.sub(r"\r\n?", "\n", stream).split("\n\n"):
        fields = [line.partition(":")[::2] for line in block.split("\n")]
        event: dict[str, Any] = {name: value.removeprefix(" ") for name, value in fields if name in ("event", "id")}
        if lines := [value.removeprefix(" ") for name, value in fields if name == "data"]:
            try:
                event["json"] = json.loads("\n".join(lines))
            except ValueError:
                event["data"] = "\n".join(lines)
        if event:
            yield event


def written_events(events: Iterable[dict[str, Any]]) -> str:
    def lines(event: dict[str, Any]) -> Iterator[str]:
        for name, value in event.items():
            name, text = ("data", json.dumps(value)) if name == "json" else (name, str(value))
            yield from (f"{name}: {line}\n" for line in text.split("\n"))

    return "".join("".join(lines(event)) + "\n" for event in events)


def rewritten_events(events: Sequence[Any], change: Callable[[str], str]) -> tuple[Any, ...]:
    """A secret or an id may be split over several events.

    So the pieces of each text are joined, as a client would join them. If that text changes, its first piece takes all
    of it, and the others are left empty.
    """
    events = map_texts(events, str)  # a copy
    texts: dict[object, list[tuple[Any, str | int]]] = defaultdict(list)
    for event in events:
        for place, value in leaves(event):
            if isinstance(value, str) and place and place[-1] in _PIECE_KEYS:
                texts[_text_of(event, place)].append((reduce(getitem, place[:-1], event), place[-1]))
    for pieces in texts.values():
        whole = "".join(holder[key] for holder, key in pieces)
        if (changed := change(whole)) != whole:
            for holder, key in pieces:
                holder[key], changed = changed, ""
            # Changed already: it must not be changed again below.
            holder, key = pieces[0]
            holder[key] = _Final(holder[key])
    return tuple(map_texts(events, lambda text: str(text) if isinstance(text, _Final) else change(text)))


class _Final(str):
    __slots__ = ()


def _text_of(event: Any, place: Place) -> object:
    """What tells a text from the others of its stream: the keys to it, and the indexes that its holders declare."""
    holders = [reduce(getitem, place[:depth], event) for depth in range(len(place))]
    owners = [str(holder.get(key)) for holder in holders if isinstance(holder, dict) for key in sorted(_OWNER_KEYS)]
    return (*(key for key in place if isinstance(key, str)), *owners)
