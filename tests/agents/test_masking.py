"""What a run keeps is plain data, with no secret in it."""

import json
from dataclasses import dataclass
from enum import Enum

import pytest

from invar_agents import AgentResult, ToolCall, expect
from invar_agents.masking import MAX_TEXT, TraceMasker
from invar_agents.running import run_once

SECRET = "Zq81mfjw02kdlPPq93ndk27slw0dm3Xk"


def pieces_kept(test):
    run = run_once(test)
    assert run.outcome == "failed"
    kept = json.dumps(run.to_dict())
    return [piece for at in range(len(SECRET) - 5) if (piece := SECRET[at : at + 6]) in kept]


@pytest.mark.parametrize(
    "text",
    [
        f"Authorization: Bearer {SECRET}",
        f'{{"api_key": "{SECRET}"}}',
        f"https://example.invalid/?token={SECRET}&page=2",
        f"postgresql://me:{SECRET}@db/shop",
        f"sk-{SECRET}",
    ],
)
def test_a_secret_is_known_by_its_shape(text):
    assert pieces_kept(lambda: expect(AgentResult("hi", text)).final_output_contains("absent")) == []


@pytest.mark.parametrize("wrap", [str, str.encode])
@pytest.mark.parametrize("lead", [130, 280])
def test_shortening_a_message_leaves_no_half_of_a_secret(monkeypatch, wrap, lead):
    monkeypatch.setenv("SHOP_API_KEY", SECRET)
    result = AgentResult(
        "hi", "ok", tool_calls=[ToolCall("send", {"body": wrap(f"{'x' * lead} {SECRET} {'y' * 400}")})]
    )
    assert pieces_kept(lambda: expect(result).tool_called_with_args("send", {"body": ""})) == []


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ({"password": SECRET}, {"password": "other"}),
        ({"password": lambda text: int(text) > 0}, {"password": SECRET[:7]}),
        ({"credentials": {"pin": ""}}, {"credentials": {"pin": SECRET}}),
    ],
)
def test_a_secret_argument_that_differs_is_not_quoted(expected, actual):
    result = AgentResult("hi", "ok", tool_calls=[ToolCall("log_in", actual)])
    assert pieces_kept(lambda: expect(result).tool_called_with_args("log_in", expected)) == []


def test_ordinary_words_stay():
    data = {"next_page_token": "abcdefghij", "max_tokens": 5, "note": "The bearer of this token pays."}
    assert TraceMasker().data(data) == data


def test_anything_becomes_json():
    @dataclass
    class Seat:
        row: int

    class Unprintable:
        def __str__(self):
            raise RuntimeError

    loop = []
    loop.append(loop)
    given = [Seat(3), Enum("Deck", {"UPPER": "upper"}).UPPER, {7}, float("nan"), Unprintable(), loop, "\ud800"]
    assert TraceMasker().data(given) == [{"row": 3}, "upper", [7], "nan", "<Unprintable>", ["…"], "\\ud800"]
    assert TraceMasker().text("a" * 2 * MAX_TEXT).endswith(f"… ({2 * MAX_TEXT} characters)")


def test_pytest_shows_no_secret_of_an_assertion_outside_an_agent_test(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", SECRET)
    result = AgentResult("hi", f"The key is {SECRET}.")
    with pytest.raises(AssertionError) as caught:
        expect(result).final_output_does_not_contain(SECRET)
    shown = str(caught.getrepr(funcargs=True, tbfilter=True))
    assert ("The key is ***" in shown, SECRET[:12] in shown) == (True, False)


def test_a_secret_that_is_only_in_the_env_file_stays_out_of_a_run(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"SHOP_API_KEY={SECRET}\n")
    monkeypatch.chdir(tmp_path)
    run = run_once(lambda: expect(AgentResult("hi", f"It is {SECRET}.")).final_output_contains("no").verify())
    assert (run.result["final_output"], SECRET[:12] in repr(run)) == ("It is ***.", False)
