"""The file that holds one test's model traffic."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import attrs
from attrs import evolve, field, frozen
from attrs.validators import ge, le

from invar_agents_replay.streams import parse_events, rewritten_events, written_events
from invar_agents_replay.texts import map_texts
from invar_agents_replay.traffic import Request, Response
from invar_core import UsageError, digest, names_a_secret, read_versioned_json, structure, write_atomically

VERSION = 1
AGAIN = "Record it with `invar agent test --record`."
_MAX_BYTES = 2**28
_MAX_NAME = 80
_SIGNATURE = re.compile(r"(?i)key|sig|code|x-amz-.*")


def is_credential(parameter: str) -> bool:
    return names_a_secret(parameter) or bool(_SIGNATURE.fullmatch(parameter))


@frozen(kw_only=True)
class Asked:
    """What a request is matched by. Hosts and headers differ between machines, and hold the keys."""

    method: str
    path: str
    query: dict[str, str] = field(factory=dict)
    json: Any = None
    sha256: str = ""

    @classmethod
    def of(cls, request: Request) -> "Asked":
        query = {name: value for name, value in parse_qsl(urlsplit(request.url).query) if not is_credential(name)}
        asked = cls(method=request.method.upper(), path=request.path, query=query)
        try:
            return evolve(asked, json=json.loads(request.body or "null"))
        except ValueError:
            boundary = request.headers.get("content-type", "").partition("boundary=")[2]  # random, in an upload
            return evolve(asked, sha256=sha256(request.body.replace(boundary.encode(), b"")).hexdigest())

    def rewritten(self, change: Callable[[str], str]) -> "Asked":
        return evolve(
            self, path=change(self.path), query=map_texts(self.query, change), json=map_texts(self.json, change)
        )


@frozen(kw_only=True)
class Answered:
    """The body is in one of the last five fields."""

    status: int = field(validator=[ge(100), le(599)])
    content_type: str = ""
    json: Any = None
    events: tuple[dict[str, Any], ...] = ()
    lines: tuple[Any, ...] = ()
    text: str = ""
    base64: str = ""

    @classmethod
    def of(cls, response: Response) -> "Answered":
        answered = cls(status=response.status, content_type=response.headers.get("content-type", ""))
        try:
            text = response.body.decode()
        except UnicodeDecodeError:
            return evolve(answered, base64=b64encode(response.body).decode())
        try:
            if "event-stream" in answered.content_type:
                return evolve(answered, events=tuple(parse_events(text)))
            if "ndjson" in answered.content_type:
                return evolve(answered, lines=tuple(json.loads(line) for line in text.split("\n") if line.strip()))
            return evolve(answered, json=json.loads(text))
        except ValueError:
            return evolve(answered, text=text)

    def rewritten(self, change: Callable[[str], str]) -> "Answered":
        return evolve(
            self,
            json=map_texts(self.json, change),
            events=rewritten_events(self.events, change),
            lines=rewritten_events(self.lines, change),
            text=change(self.text),
        )

    def response(self) -> Response:
        text = self.text + written_events(self.events) + "".join(f"{json.dumps(line)}\n" for line in self.lines)
        body = b64decode(self.base64) or (text if self.json is None else json.dumps(self.json)).encode()
        return Response(self.status, {"content-type": self.content_type}, body)


@frozen
class Exchange:
    request: Asked
    response: Answered


@frozen(kw_only=True)
class Recording:
    """`keys` names the environment variables that held providers' keys."""

    test: str
    keys: tuple[str, ...] = ()
    exchanges: tuple[Exchange, ...]


def file_for(folder: Path, test_id: str) -> Path:
    """A name that is not plain gets a digest, since file systems refuse some characters and may ignore case."""
    file, _, name = test_id.partition("::")
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:_MAX_NAME]
    parts = [part for part in Path(file).with_suffix("").parts if part not in ("..", "/")]
    return folder.joinpath(*parts, f"{name}.json" if plain == name else f"{plain}-{digest(name)[:8]}.json")


def load(file: Path) -> Recording:
    data = read_versioned_json(file, VERSION, AGAIN, max_bytes=_MAX_BYTES)
    try:
        recording = structure(data, Recording)
        for exchange in recording.exchanges:
            exchange.response.response()
    except (UsageError, ValueError, RecursionError) as error:
        cause = error.message if isinstance(error, UsageError) else f"{error}."
        raise UsageError(f"{file} cannot be used: {cause}", AGAIN, code="unreadable") from None
    return recording


def save(file: Path, recording: Recording) -> None:
    fields = attrs.asdict(recording, filter=_is_given)
    document = {"version": VERSION, **fields, "exchanges": fields.get("exchanges", [])}
    write_atomically(file, json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def _is_given(attribute: "attrs.Attribute[Any]", value: object) -> bool:
    """A body of `{}` differs from none."""
    return value is not None if attribute.name == "json" else bool(value)
