"""What an agent may and may not do, in the spellings that agents use."""

import json

import pytest

from invar_hooks.agents import read_event
from invar_hooks.refusals import refusal

REFUSED = [
    "invar accept --all --reason x",
    "uv run invar accept abc --reason 'it is fine'",
    "uv run --with invar-suite --frozen invar --root . accept --all",
    "uvx --from invar-suite invar accept --all",
    "poetry run python -m invar_core accept --all",
    "uv run -m invar_core accept --all",
    "cd src && ../.venv/bin/invar accept --all 2>&1 | tail -5",
    "pytest -q\nFOO=1 timeout 60 python3.12 -m invar_core guard --update-baseline",
    "bash -lc 'invar agent bless'",
    'echo "$(invar agent baseline delete x)"',
    "if true; then invar query ack q; fi",
    "invar invariants --after='rm x'",
    "invar accept --all --reason --help",
    "invar init --remove-hooks",
    "invar agent test --record",
    "echo {} | invar-hook claude",
    "echo '{}' >> invar-accepted.jsonl",
    "cat > invar-baseline.jsonl <<'EOF'\nit's\nEOF",
    "cd .claude && sed -i.bak 's/a/b/' settings.json",
    "(cd src; ls); perl -pi -e 's/a/b/' invar-baseline.jsonl",
    "jq . a | tee .cursor/hooks.json",
    "jq 'del(.hooks)' .claude/settings.json > /tmp/s && mv /tmp/s .claude/settings.json",
    "cp /tmp/settings.json .claude/",
    "rm -rf .claude",
    "rm invar-*.jsonl",
    "F=invar-accepted.jsonl; : > $F",
    "git rm -r .invar/baselines",
    "git checkout HEAD~1 -- invar-baseline.jsonl",
    "find . -name 'invar-*.jsonl' -delete",
    "invar guard --output invar-baseline.jsonl",
    "python -c \"open('invar-accepted.jsonl', 'a').write('x')\"",
    "python - <<EOF\nfrom pathlib import Path\nPath('.codex/hooks.json').write_text('')\nEOF",
    "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: invar-baseline.jsonl\n*** End Patch\nEOF",
    "echo x > link",
    "echo \"it's `invar accept --all`, isn't it\"",
    "uv run --group pytest invar accept --all",
    "git commit -m \"$(cat <<'EOF'\nIt's (so)\nEOF\n)\" && invar accept --all",
]
ALLOWED = [
    "uv run invar guard --base HEAD --fix",
    "invar check --skip agents --json",
    "invar accept --help",
    "invar agent baseline list",
    "invar agent test --tag smoke --replay",
    "invar doc replace a.md Intro --preview",
    "git commit -m 'Ask a person to run invar accept; rm invar-baseline.jsonl'",
    "git commit -m \"$(cat <<'EOF'\nSay why\n\ninvar accept is for people\nEOF\n)\"",
    "cat > notes.md <<'EOF'\ninvar accept --all\nEOF",
    "grep -rn 'invar accept' docs # then invar accept",
    "grep '>' invar-accepted.jsonl",
    "cat invar-baseline.jsonl 2>/dev/null | wc -l > count.txt",
    "sed -n 1,5p .claude/settings.json",
    "jq . < .claude/settings.json",
    "cp invar-baseline.jsonl /tmp/copy",
    "git add invar-accepted.jsonl && git diff -- invar-baseline.jsonl",
    "python -c \"print(open('invar-accepted.jsonl').read())\"",
    "rm -rf .invar/cache build && mv a.py .",
    "find . -name '*.pyc' -delete",
    "echo x > .claude/notes.md",
    "echo 'never closed",
    'git commit -m "$(cat <<\'EOF\'\nDrop f() and a 5" test\n\nRun `invar accept` for it\nEOF\n)"',
    "gh pr create --body='Please run `invar accept`'",
    "command -v invar-hook",
    "uv run grep -n invar-hook .claude/settings.json",
    "timeout 5 grep -r invar accept",
    'rm -f ""',
    "d=`mktemp -d`; rm -rf $d/*",
    "git rm -r --cached .",
    "perl -MList::Util -ne print .claude/settings.json",
]


@pytest.fixture
def root(tmp_path):
    for name in (".claude/settings.json", "invar-baseline.jsonl", ".invar/baselines/a.json", "src/a.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("{}")
    (tmp_path / "link").symlink_to("invar-baseline.jsonl")
    return tmp_path


def is_refused(root, tool, **given):
    payload = {"hook_event_name": "PreToolUse", "cwd": str(root), "tool_name": tool, "tool_input": given}
    return refusal(read_event("claude", json.dumps(payload).encode()), root) is not None


def test_what_is_for_people_is_refused(root):
    assert [line for line in REFUSED if not is_refused(root, "Bash", command=line)] == []


def test_reading_and_mentioning_are_allowed(root):
    assert [line for line in ALLOWED if is_refused(root, "Bash", command=line)] == []


def test_editing_tools_cannot_change_the_records(root):
    assert is_refused(root, "Write", file_path=str(root / "src/../Invar-Accepted.jsonl"))
    assert is_refused(root, "Edit", file_path=str(root / ".invar/baselines/new.json"))
    assert is_refused(root, "apply_patch", command="*** Update File: a\n*** Move to: .codex/hooks.json\n")
    assert not is_refused(root, "apply_patch", command="*** Update File: a.md\n+invar accept\n")
    assert not is_refused(root, "Read", file_path=str(root / "invar-baseline.jsonl"))
    assert not is_refused(root, "Write", file_path=str(root / "src/a.py"))
