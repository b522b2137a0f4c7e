"""What is kept between runs. Importing the YAML and SQL parsers takes longer than many runs do."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import asdict

from invar_core import Cache, Location, code_fingerprint, digest, environment_fingerprint
from invar_sql.invariant import ExtendedForm, Invariant, ShortForm

NAMESPACE = "invariants"
_MAX_HASHED_BYTES = 4 * 2**20  # more than a manifest may have


def code_key() -> str:
    return digest(environment_fingerprint(), code_fingerprint("invar_sql.stored:code_key"))


def cached_invariants(cache: Cache, path: Path, key: str, read: Callable[[], list[Invariant]]) -> list[Invariant]:
    """What `read` gives for the file. `key` stands for all else that it depends on."""
    content = _content_key(path)
    if content and (stored := cache.get(str(path), key + content)) is not None:
        return [_restored(item) for item in stored]
    invariants = read()
    if content and content == _content_key(path):
        cache.put(str(path), key + content, [asdict(invariant) for invariant in invariants])
    return invariants


def _content_key(path: Path) -> str:
    try:
        return digest(path.read_bytes()) if path.is_file() and path.stat().st_size <= _MAX_HASHED_BYTES else ""
    except OSError:
        return ""


def _restored(data: dict[str, Any]) -> Invariant:
    fields = _with_tuples(data)
    fields["location"] = Location(**data["location"])
    if form := data["short_form"]:
        fields["short_form"] = (ExtendedForm if "bounds" in form else ShortForm)(**_with_tuples(form))
    return Invariant(**fields)


def _with_tuples(data: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}
