"""`--base` sees edits of what a replay or a judge believes."""

import json

from edits import expected, verdicts
from every_format import TESTS

RECORDING = (TESTS / "agents_replay/samples/recording-1.json").read_text("utf-8")
VERDICT = (TESTS / "agents_http/samples/verdict-1.json").read_text("utf-8")
OTHER = RECORDING.replace("Done", "Refunded")
FILE, NEW, MOVED = ".invar/replays/test_a/test_it.json", ".invar/replays/test_a/test_new.json", "t/test_a/test_it.json"
FAILED, PASSED = (f"kept/{digit * 32}.json" for digit in "ab")
TO_T = ("invar.toml", "volatile", 'folder = "t"\nvolatile')
CASES = {
    "an answer": ("not_compared", (FILE, "Done", "Refunded")),
    "a request": ("not_compared", (FILE, "More", "<secret-text-1>")),
    "formatting": ("", (FILE, None, json.dumps(json.loads(RECORDING), sort_keys=True))),
    "added": ("", (NEW, None, OTHER)),
    "deleted": ("", (FILE, None, None)),
    "renamed": ("", (FILE, None, None), (NEW, None, RECORDING.replace("test_it", "test_new"))),
    "renamed and edited": ("not_compared", (FILE, None, None), (NEW, None, OTHER)),
    "another folder": ("", TO_T, (MOVED, None, RECORDING)),
    "another folder, edited": ("not_compared", TO_T, (MOVED, None, OTHER)),
    "more volatile": ("settings_loosened", ("invar.toml", '"date"', '"date", ".+"')),
    "less volatile": ("", ("invar.toml", '"date"', "")),
    "no longer live": ("settings_loosened", ("invar.toml", "false", "true")),
    "a verdict to pass": ("not_compared", (FAILED, '"fail"', '"pass"')),
    "a verdict to fail": ("", (PASSED, '"pass"', '"fail"')),
    "a reason": ("", (PASSED, "sorry", "pardon")),
    "a verdict deleted": ("", (FAILED, None, None)),
}


def test_edits(sandbox):
    settings = '[agents]\nreplay_in_check = false\n[agents-replay]\nvolatile = ["date"]\n'
    test = "from invar_agents import agent_test\n\n@agent_test()\ndef test_it(): ...\n"
    sandbox.write({"invar.toml": settings, "test_a.py": test, FILE: RECORDING})
    sandbox.write({PASSED: VERDICT, FAILED: VERDICT.replace('"pass"', '"fail"')})
    sandbox.commit()
    assert verdicts(sandbox, CASES) == expected(CASES)
