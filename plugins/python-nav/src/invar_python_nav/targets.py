"""Reading `FILE::Symbol`."""

from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from invar_core import Context, OperationError, nearest


def split_target(target: str, context: Context) -> tuple[Path, str]:
    given, _, name = target.partition("::")
    file = context.path(given)
    if not file.is_file():
        advice = "Give FILE or FILE::Symbol. `invar map` lists a folder."
        raise OperationError(f"There is no file {given!r}.", advice, code="file_not_found")
    return file, normalize("NFKC", name.strip()).replace("::", ".")  # as Python reads a name


def unknown_symbol(path: str, name: str, known: Sequence[str]) -> OperationError:
    members = " or ".join(
        [*dict.fromkeys(repr(candidate) for candidate in known if candidate.endswith(f".{name}"))][:3]
    )
    advice = f"Did you mean {members}?" if members else nearest(name, known, count=3)
    advice = advice or f"`invar sig {path}` lists its symbols."
    return OperationError(f"{path} has no symbol {name!r}.", advice, code="symbol_not_found")
