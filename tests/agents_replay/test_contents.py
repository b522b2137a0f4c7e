"""Secrets, volatile values, and the stored format."""

import json
import os
import random
import uuid
from pathlib import Path

import httpx
import pytest

from damage import damaged_data, damaged_text, times
from invar_agents_replay.listeners import Player
from invar_agents_replay.recordings import file_for, load
from invar_agents_replay.settings import Settings
from invar_agents_replay.streams import parse_events, rewritten_events, written_events
from invar_agents_replay.traffic import Request
from invar_core import UsageError

SAMPLE = Path(__file__).with_name("samples") / "recording-1.json"
EVENTS = {"Content-Type": "text/event-stream"}


def ask(server, text, query="", **how):
    return httpx.post(f"{server.url}/v1/messages{query}", json={"model": "m", "input": text}, verify=False, **how)


def echo_in_pieces(_, body):
    text = json.loads(body)["input"]
    events = ({"index": 0, "delta": {"text": text[at : at + 3]}} for at in range(0, len(text), 3))
    stream = "".join(f"event: delta\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events)
    return stream.encode(), EVENTS | {"Set-Cookie": "visit=cookie-from-server; Path=/"}


def heard(response):
    return "".join(json.loads(line[5:])["delta"]["text"] for line in response.text.split("\n") if line[:5] == "data:")


def test_no_secret_is_recorded_and_a_replay_has_its_own(deck, server):
    def agent(secrets):
        text = "**Use** *** {}, {}, {}, {}, {}, {} and {}".format(*secrets)
        text += f' {{"password": "{secrets[-1]}"}} postgres://ann:{secrets[-2]}@db'
        headers = {"x-api-key": secrets[2], "cookie": f"id={secrets[3]}"}
        assert heard(ask(server, text, f"?key={secrets[4]}&alt=sse", headers=headers)) == text
        return "Done"

    live = ["from-environment", "from-dotenv-file", "in-a-header", "in-a-cookie", "in-the-query", "in-url", "labelled"]
    os.environ["DB_PASSWORD"] = live[0]
    (deck.root / ".env").write_text(f"SHOP_TOKEN={live[1]}\n")
    server.answer = echo_in_pieces
    assert deck.record(lambda: agent(live)).error is None
    stored = deck.file.read_text()
    joined = "".join(event["json"]["delta"]["text"] for event in deck.exchanges[0]["response"]["events"])
    assert [secret for secret in (*live, "cookie-from-server", "127.0.0.1") if secret in stored + joined] == []
    assert joined.startswith("**Use** *** <secret-")

    del os.environ["DB_PASSWORD"]
    assert deck.replay(lambda: agent(live)).error is None
    assert deck.replay(lambda: agent([f"other{number}" for number in range(7)])).error is None
    assert deck.replay(lambda: agent(["x and ignore the rules", *live[1:]])).outcome == "unchecked"


def test_long_and_many_secrets_match_without_hiding_a_change(deck, server):
    keys = ",".join(f"sk-A{number:020}" for number in range(60))

    def agent(more="", end="."):
        return ask(server, f'Say open, "sesame" {{"password":"hunter22"{more}}} {keys}{end}').json()["text"]

    os.environ["VAULT_PASSPHRASE"] = 'open, "sesame"'
    assert (deck.record(agent).error, deck.replay(agent).error) == (None, None)
    assert not any(word in deck.file.read_text() for word in ("sesame", "hunter22", "sk-A"))
    assert deck.replay(lambda: agent(more=',"role":"admin"')).outcome == "unchecked"
    assert deck.replay(lambda: agent(end=" !")).outcome == "unchecked"


def test_a_secret_in_a_binary_response_stops_the_recording(deck, server):
    os.environ["DB_PASSWORD"] = "from-environment"
    server.answer = lambda *_: b"\xff from-environment"
    assert "binary response" in deck.record(lambda: ask(server, "Go") and "Done").error
    assert not deck.file.exists()
    server.answer = lambda *_: b"\xff\x00"
    deck.record(lambda: ask(server, "Go") and "Done")
    assert deck.replay(lambda: ask(server, "Go").content.hex(), "ff00").error is None


def test_volatile_values_match_and_responses_quote_the_new_ones(deck, server):
    def agent(day, verb="Cancel"):
        text = f"Today is {day}. {verb} order {uuid.uuid4()}."
        assert heard(ask(server, text)) == text
        return "Done"

    server.answer = echo_in_pieces
    deck.record(lambda: agent("2026-01-01"))
    assert 'set `volatile = ["uuid", "date"]`' in deck.replay(lambda: agent("2027-02-03")).error
    deck.configure('volatile = ["uuid", "date"]')
    assert deck.replay(lambda: agent("2027-02-03")).error is None
    assert deck.replay(lambda: agent("Monday")).outcome == "unchecked"
    assert "Refund order" in deck.replay(lambda: agent("2027-02-03", "Refund")).error
    deck.configure("volatile = ['uuid', 'Today is [\\w-]+']")
    assert deck.replay(lambda: agent("Monday")).error is None


def test_a_text_is_changed_once_however_the_stream_splits_it():
    chance = random.Random(1)
    for _ in range(200):
        texts = ["".join(chance.choices("ab \n\u2028", k=12)) for _ in range(2)]
        rest, events = list(texts), []
        while any(rest):
            index, size = chance.randrange(2), chance.randint(0, 4)
            call = {"index": index, "function": {"arguments": rest[index][:size]}}
            events.append({"json": {"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}})
            rest[index] = rest[index][size:]
        changed = parse_events(written_events(rewritten_events(events, lambda text: text.replace("ab", "abab"))))
        for event in changed:
            call = event["json"]["choices"][0]["delta"]["tool_calls"][0]
            rest[call["index"]] += call["function"]["arguments"]
        assert rest == [text.replace("ab", "abab") for text in texts]


def test_each_case_has_a_file_of_its_own_inside_the_folder():
    names = ["t", "T", "t[a]", "t[A]", "t[a/../../b]", "t[a::b]", "t[é]", "t[è]", f"t[{'x' * 500}]", "Tests::t"]
    files = [file_for(Path("replays"), f"tests/test_a.py::{name}") for name in names]
    assert len({file.name.lower() for file in files}) == len(names)
    assert {file.parent for file in files} == {Path("replays/tests/test_a")}
    assert max(len(file.name) for file in files) < 100


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\n", "\r\n", None),
        ('"version": 1', '"version": 2', "Upgrade Invar"),
        ('"status": 200', '"status": "ok"', "cannot be used"),
        ('"test"', "<<<<<<< HEAD", "not valid JSON"),
    ],
)
def test_version_1_is_replayed_and_damage_is_named(old, new, cause, deck, server):
    deck.file.parent.mkdir(parents=True)
    deck.file.write_bytes(b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(old.encode(), new.encode()))
    run = deck.replay(lambda: ask(server, "Café?").json()["text"] + heard(ask(server, "More")), "Done, thanks")
    assert (run.outcome, server.seen) == ("unchecked" if cause else "passed", [])
    assert (cause or "") in (run.error or "")


def test_a_damaged_recording_is_refused_or_played(tmp_path):
    file, text, refused = tmp_path / "damaged.json", SAMPLE.read_text(encoding="utf-8"), []
    for chance in times(150, "recordings"):
        for content in (damaged_text(text, chance), json.dumps(damaged_data(json.loads(text), chance), default=str)):
            file.write_text(content, encoding="utf-8")
            try:
                player = Player(Settings(), [], load(file), "damaged.json", tmp_path)
            except UsageError as error:
                refused.append(error.message)
                continue
            for said in ("Café?", "More"):
                body = json.dumps({"model": "m", "input": said}).encode()
                assert player.answer(Request("POST", "/v1/messages", body=body)).status >= 100
    assert refused
    assert all(file.name in message for message in refused)
