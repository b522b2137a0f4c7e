import shutil

from projects import Sandbox
from workspace import ROOT


def test_the_pricing_example_passes_every_layer(tmp_path):
    project = shutil.copytree(ROOT / "cookbook/pricing", tmp_path / "pricing", ignore=shutil.ignore_patterns(".invar"))
    ran = Sandbox(project).invar("guard", "--json", "--strict")
    assert (ran.exit_code, ran.json["issues"]) == (0, [])
    assert {check["kind"] for check in ran.json["checks"] if check["basis"]} == {"contract", "doctest", "types"}
