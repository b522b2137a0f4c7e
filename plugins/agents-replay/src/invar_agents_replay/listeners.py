"""What becomes of a model request while recording, and while replaying."""

import json
from pathlib import Path
from threading import Lock

from invar_agents_replay.hiding import credentials, without_secrets
from invar_agents_replay.keys import variables_used
from invar_agents_replay.matching import Matcher
from invar_agents_replay.recordings import AGAIN, Answered, Asked, Exchange, Recording
from invar_agents_replay.settings import VOLATILE_KINDS, Settings, volatile_patterns
from invar_agents_replay.texts import replacing
from invar_agents_replay.traffic import Request, Response
from invar_core import Masker

_UNSUPPORTED = (
    "A model request to {} came from a client that cannot be recorded. "
    "Use httpx, requests, aiohttp or urllib, or list the address in `live_urls`."
)


class Recorder:
    is_offline = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.faults: list[str] = []
        self.traffic: list[tuple[Request, Response]] = []
        self._order: dict[int, tuple[int, Request]] = {}

    def answer(self, request: Request) -> None:
        self._order[id(request)] = len(self._order), request

    def keep(self, request: Request, response: Response) -> None:
        if not request.is_telemetry:
            self.traffic.append((request, response))

    def bypassed(self, address: str) -> None:
        self.faults.append(_UNSUPPORTED.format(address))

    def recording(self, test_id: str, root: Path) -> Recording:
        """In the order of asking. An error that a retry overcame is left out, so a replay does not wait on it."""
        traffic = sorted(self.traffic, key=lambda pair: self._order[id(pair[0])][0])
        exchanges = [Exchange(Asked.of(request), Answered.of(response)) for request, response in traffic]
        answered = [exchange.request for exchange in exchanges if exchange.response.status < 300]
        kept = [
            exchange for exchange in exchanges if exchange.response.status < 300 or exchange.request not in answered
        ]
        known = [secret for pair in traffic for secret in credentials(*pair)]
        keys = variables_used(request for request, _ in traffic)
        return Recording(test=test_id, keys=keys, exchanges=without_secrets(kept, known, root))


class Offline:
    """Refuses every model request, and says so in `faults`."""

    is_offline = True

    def __init__(self, settings: Settings, faults: list[str]) -> None:
        self.settings, self.faults = settings, faults

    def answer(self, request: Request) -> Response:
        return Response(204, {}, b"") if request.is_telemetry else self._answer(request)

    def keep(self, request: Request, response: Response) -> None:
        raise AssertionError("Nothing is sent during a replay.")

    def bypassed(self, address: str) -> None:
        self.faults.append(_UNSUPPORTED.format(address))

    def _answer(self, request: Request) -> Response:
        self.faults.append(
            f"A model request ({request.method} {request.path}) was made outside any run, where nothing is recorded. "
            "Make it in the test or in its `agent_factory`."
        )
        return _refusal()


class Player(Offline):
    """Each recorded response is given once, to the first request that matches. Parallel calls may come in any order."""

    def __init__(self, settings: Settings, faults: list[str], recording: Recording, name: str, root: Path) -> None:
        super().__init__(settings, faults)
        self._name, self._root = name, root
        self._recorded = recording.exchanges
        self._unused = dict(enumerate(recording.exchanges))
        self._matcher = Matcher(volatile_patterns(settings.volatile))
        self._values: dict[str, str] = {}
        self._lock = Lock()

    def _answer(self, request: Request) -> Response:
        sent = Asked.of(request)
        with self._lock:
            # What earlier requests showed tells apart those that differ only in their holes.
            now = replacing(self._values)
            fitting = [
                (exchange.request != sent and exchange.request.rewritten(now) != sent, number, values)
                for number, exchange in self._unused.items()
                if (values := _values_if_same(self._matcher, exchange.request, sent)) is not None
            ]
            if not fitting:
                if not self.faults:  # later ones follow from the first
                    self.faults.append(self._why_missing(sent))
                return _refusal()
            _, number, values = min(fitting)
            self._values |= values
            return self._unused.pop(number).response.rewritten(replacing(self._values)).response()

    def _why_missing(self, sent: Asked) -> str:
        number = len(self._recorded) - len(self._unused) + 1
        head = f"Model request {number} ({sent.method} {sent.path}) is not in {self._name}"
        if not self._unused:
            return f"{head}, which holds only {len(self._recorded)}. {AGAIN}"
        candidates = (list(self._matcher.differences(old.request, sent, {})) for old in self._unused.values())
        shown = self._matcher.shown(min(candidates, key=len), Masker.for_project(self._root))
        return f"{head}. The nearest recorded request differs in:\n{shown}\n{self._advice(sent)}"

    def _advice(self, sent: Asked) -> str:
        def suffices(kinds: list[str]) -> bool:
            matcher = Matcher(volatile_patterns((*self.settings.volatile, *kinds)))
            return any(_values_if_same(matcher, old.request, sent) is not None for old in self._unused.values())

        needed = list(VOLATILE_KINDS)
        if not suffices(needed):
            return "If the change is meant, record the test again with `invar agent test --record`."
        for kind in reversed(VOLATILE_KINDS):
            if suffices(fewer := [other for other in needed if other != kind]):
                needed = fewer
        entries = json.dumps([*self.settings.volatile, *needed])
        return f"If that changes in every run, set `volatile = {entries}` in [tool.invar.agents-replay]."


def _values_if_same(matcher: Matcher, recorded: Asked, sent: Asked) -> dict[str, str] | None:
    values: dict[str, str] = {}
    return None if any(matcher.differences(recorded, sent, values)) else values


def _refusal() -> Response:
    """A status that SDKs do not retry. They would retry an exception, and wait in between."""
    error = {
        "type": "invalid_request_error",
        "message": "Invar is replaying, and this request is not in the recording.",
    }
    return Response(400, {"content-type": "application/json"}, json.dumps({"error": error}).encode())
