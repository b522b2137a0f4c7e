import json
from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
OPEN_TABLES = ("args", "failure_categories", "pass_hat_k", "tool_presence")
PLACES = {
    "baseline": "baselines/latest",
    "report": "reports/latest",
    "traces": "traces/latest",
    "history": "history",
}


def test_version_1_files_load(sandbox):
    sandbox.write({f".invar/{to}.json": (SAMPLES / f"{name}-1.json").read_bytes() for name, to in PLACES.items()})
    ran = sandbox.invar("agent", "compare", "--json")
    assert [issue["evidence"]["failed_path"] for issue in ran.issues("agent_regressed")] == [["search"]] * 2
    assert len(sandbox.invar("agent", "history", "list", "--json").json["entries"]) == 3


def keys_in(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, path)}
    if not isinstance(value, dict) or path.endswith(OPEN_TABLES):
        return set()
    return {key for name, item in value.items() for key in (f"{path}.{name}", *keys_in(item, f"{path}.{name}"))}


def test_no_key_of_version_1_is_lost(scripted):
    scripted.invar("agent", "bless")
    scripted.invar("agent", "test", "--fail-on-regression", BOOKS="-")
    for name, place in PLACES.items():
        files = (SAMPLES / f"{name}-1.json", scripted.root / f".invar/{place}.json")
        sample, written = (json.loads(file.read_text()) for file in files)
        if name == "traces":
            sample, written = (list(each["tests"].values()) for each in (sample, written))
        assert keys_in(sample) - keys_in(written) == set(), name
