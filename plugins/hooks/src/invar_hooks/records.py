"""The files that only a person may change."""

import hashlib
import os
from pathlib import Path

from invar_hooks.agents import HOOK_FILES

# The last two can switch an agent's hooks off.
_AGENT_SETTINGS = (*HOOK_FILES.values(), ".claude/settings.local.json", ".codex/config.toml")
_DECISIONS = ("invar-accepted.jsonl", "invar-baseline.jsonl", "invar-acknowledgements.json", ".invar/baselines")
SESSIONS = "invar-hooks"
PROTECTED = (*_DECISIONS, *_AGENT_SETTINGS, f".git/{SESSIONS}")


def protected_at(path: Path, root: Path, *, with_contents: bool = False) -> str | None:
    """The protected file that a write to `path` changes, through links and in any letter case."""
    target = _real(path)
    places = [(root, name) for name in PROTECTED] + [(Path.home(), name) for name in _AGENT_SETTINGS]
    for folder, name in places:
        place = _real(folder / name)
        if target.is_relative_to(place):
            return name
        if with_contents and place.is_relative_to(target) and (folder / name).exists():
            return name
    return None


def digests(root: Path) -> dict[str, str]:
    """Of what is in the project. Claude Code itself writes to its local settings, so they are left out."""
    found = {}
    for name in (*_DECISIONS, *HOOK_FILES.values()):
        files = sorted(file for file in (root / name, *(root / name).glob("**/*")) if file.is_file())
        found[name] = hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
    return found


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path).lower())
