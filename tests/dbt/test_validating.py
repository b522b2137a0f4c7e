"""The sample's models, some sound and some not, against their grains. It has no catalog.json."""

import json

import pytest

from dbt_library import MANIFEST
from invar_core import Kernel, UsageError

EXPECTED = {
    "loan_costs": ("held",),
    "fines_by_loan": ("held",),
    "merged": ("held",),
    "appended": ("held", "GRAIN_ACROSS_RUNS"),
    "fanned_out": ("violated", "GRAIN_BROKEN"),
    "fanned_out_upstream": ("violated", "GRAIN_BROKEN"),
    "counted_twice": ("violated", "JOIN_FAN_OUT"),
    "visitors": ("unchecked",),
    "scored": ("unchecked",),
    **dict.fromkeys(("members", "loans", "large_fines", "loan_lines"), ("skipped",)),
}


def validated(folder, compiled=None, **request):
    manifest = json.loads(MANIFEST)
    for name, sql in (compiled or {}).items():
        manifest["nodes"][f"model.library.{name}"]["compiled_code"] = sql
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return Kernel(folder).call("dbt validate", {"manifest": "manifest.json", **request})


def verdicts(report):
    return {
        check["subject"]: (
            check["outcome"],
            *(it["code"] for it in report["issues"] if it["subject"] == check["subject"]),
        )
        for check in report["checks"]
    }


def test_each_model_gets_its_verdict(tmp_path):
    report = validated(tmp_path)
    assert verdicts(report) == EXPECTED
    reasons = {check["subject"]: check.get("detail") for check in report["checks"]}
    assert reasons["loan_lines"] == "it declares no grain"
    assert "Python model" in reasons["scored"]


def test_what_is_wrong_with_one_model_stops_no_other(tmp_path):
    changed = {
        "merged": None,
        "appended": "select from from",
        "large_fines": "select loan_id, amount from raw.fines",
        "fanned_out": "select id from raw.loans",
    }
    assert verdicts(validated(tmp_path, changed, exclude=["visitors"])) == EXPECTED | {
        "merged": ("unchecked",),
        "appended": ("unchecked",),
        "large_fines": ("violated", "GRAIN_BROKEN"),
        "visitors": ("skipped",),
    }


def test_a_run_that_would_check_nothing_says_what_to_do(tmp_path):
    with pytest.raises(UsageError, match="no compiled model"):
        validated(tmp_path, dict.fromkeys(EXPECTED))
    with pytest.raises(UsageError, match="no model 'visitor'"):
        validated(tmp_path, exclude=["visitor"])
