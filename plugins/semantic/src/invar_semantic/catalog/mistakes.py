"""What is wrong in a catalog, and where."""

from attrs import frozen

from invar_core import Severity

Place = tuple[str | int, ...]


@frozen
class Mistake:
    """`place` is the keys and indexes that lead to it in the file. One that blocks keeps the catalog from loading."""

    code: str
    place: Place
    message: str
    next_step: str = "Correct it and run the command again."
    severity: Severity = Severity.BLOCK

    @property
    def subject(self) -> str:
        return ".".join(map(str, self.place)) or "catalog"

    @property
    def text(self) -> str:
        return f"{self.subject}: {self.message}{'' if self.message.endswith('?') else '.'}"
