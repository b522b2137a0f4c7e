from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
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
