import json
from xml.etree.ElementTree import parse

from sample_reports import mixed


def test_one_run_writes_every_format_and_appends_the_step_summary(sandbox, root):
    sandbox.write({"run.json": json.dumps(mixed().to_dict()), "summary": "Earlier\n\n"})
    outputs = [word for name in ("r.sarif", "r.xml", "r.md", "r.html") for word in ("--output", name)]
    ran = sandbox.invar("merge", "run.json", *outputs, "--format", "github", GITHUB_STEP_SUMMARY=str(root / "summary"))
    assert ran.exit_code == 1, ran.stderr
    assert ran.stdout.startswith("::error title=Invar FAILED::")
    assert len(json.loads((root / "r.sarif").read_bytes())["runs"][0]["results"]) == 6
    assert parse(root / "r.xml").getroot().get("failures") == "3"
    assert b"<h1>Failed</h1>" in (root / "r.html").read_bytes()
    assert (root / "summary").read_bytes() == b"Earlier\n\n" + (root / "r.md").read_bytes() + b"\n"
