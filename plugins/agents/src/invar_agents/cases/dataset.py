"""What `cases=` names, as cases with ids and tags."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from invar_agents.cases.files import MAX_BYTES, Row, bad_dataset, rows_of
from invar_agents.cases.identity import as_id, content_id, content_of, fields_of, fingerprint, told_apart
from invar_agents.matching import shown
from invar_core import nearest, read_text

PARAMETER = "case"
MAX_CASES = 100_000
_MAX_NAMED = 20
_LABELS = ("name", "description", "__description")
_TAG_FIELDS = ("tags", "metadata.tags", "additional_metadata.tags", "__metadata:tags[]", "__metadata:tags")


class Case(dict[str, Any]):
    """One row of a dataset. `case["input"]` and `case.input` are the same field, whatever its letter case."""

    def __missing__(self, name: str) -> Any:
        for key, value in self.items():
            if str(key).casefold() == str(name).casefold():
                return value
        hint = nearest(str(name), map(str, self)) or f"It has {shown(list(self))}."
        raise MissingField(f"The case has no field {name!r}. {hint}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):  # copy and pickle ask for such names
            raise AttributeError(name)
        return self[name]

    def __contains__(self, name: object) -> bool:
        return any(str(key).casefold() == str(name).casefold() for key in self)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


class MissingField(KeyError, AttributeError):
    __str__ = AttributeError.__str__  # KeyError would put the message in quotes


@frozen(kw_only=True)
class Variant:
    """One case of a test. `fingerprint` changes when the case is edited, and `marks` are pytest's."""

    id: str
    arguments: Mapping[str, Any]
    fingerprint: str
    tags: tuple[str, ...] = ()
    marks: tuple[Any, ...] = ()


def with_unique_ids(variants: list[Variant]) -> list[Variant]:
    ids = told_apart([variant.id for variant in variants], [variant.fingerprint for variant in variants])
    return [evolve(variant, id=unique) for variant, unique in zip(variants, ids, strict=True)]


def for_one_run(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With a copy of the case, so that a run which appends to its messages leaves the next run's as they were."""
    return {name: _copied(value) if isinstance(value, Case) else value for name, value in arguments.items()}


def _copied(value: Any) -> Any:
    if type(value) in (Case, dict):
        return type(value)({key: _copied(item) for key, item in value.items()})
    return list(map(_copied, value)) if type(value) is list else value


@frozen(kw_only=True)
class Dataset:
    """`source` is a file's path, or the rows."""

    source: str | PathLike[str] | Sequence[object]
    id_field: str | None = None
    tag_fields: tuple[str, ...] = ()

    def variants(self, folder: Path) -> list[Variant]:
        """A path starts at `folder`, or else at the working folder. Raises `UsageError`."""
        if not isinstance(self.source, str | PathLike):
            return self.variants_of("cases", [Row(f"case {at}", row) for at, row in enumerate(self.source, 1)])
        file = Path(self.source)
        file = file if file.exists() and not (folder / file).exists() else folder / file
        return self.variants_of(file.name, rows_of(file, lambda one: read_text(Path(one), max_bytes=MAX_BYTES)))

    def variants_of(self, name: str, rows: Sequence[Row]) -> list[Variant]:
        if not rows:
            raise bad_dataset(f"{name} holds no case.", "Add one.")
        if len(rows) > MAX_CASES:
            raise bad_dataset(f"{name} holds {len(rows):,} cases, and the limit is {MAX_CASES:,}.", "Split it.")
        for wanted in filter(None, (self.id_field, *self.tag_fields)):
            if all(_at(row.value, wanted) is None for row in rows):
                raise bad_dataset(f"No case in {name} has the field {wanted!r}.", "Correct its name in agent_test.")
        variants, places, repeats = [], dict[str, Row](), []
        for row in rows:
            if row.value is None or (isinstance(row.value, Mapping) and not row.value):
                raise bad_dataset(f"{name}: {row.place} is empty.", "Fill it in or remove it.")
            variant, has_own_id = self._variant(row.value)
            key = variant.id if has_own_id else f"{variant.id}\n{variant.fingerprint}"
            # By identity, since a file that is included twice gives the same place twice.
            if (earlier := places.setdefault(key, row)) is not row:
                what = f"have the same id, {variant.id!r}" if has_own_id else "are the same"
                repeats.append(f"{earlier.place} and {row.place} {what}")
            variants.append(variant)
        if repeats:
            more = f"; and {len(repeats) - _MAX_NAMED} more" if repeats[_MAX_NAMED:] else ""
            problem = f"{name}: {'; '.join(repeats[:_MAX_NAMED])}{more}."
            raise bad_dataset(problem, "Remove the repeats, or give each an id of its own.")
        return with_unique_ids(variants)

    def _variant(self, row: object) -> tuple[Variant, bool]:
        """With whether the row gives its id."""
        value, content = _as_case(row) if isinstance(row, Mapping) else row, content_of(row)
        if isinstance(content, dict):
            content.pop("tags", None)  # they sort cases, and ask nothing of the agent
        own = _label(row, [self.id_field or "id"])
        variant = Variant(
            id=own or _label(row, _LABELS) or content_id(content),
            arguments={PARAMETER: value},
            fingerprint=fingerprint(content),
            tags=tuple(dict.fromkeys(self._tags(row))),
        )
        return variant, bool(own)

    def _tags(self, row: object) -> Iterator[str]:
        for name in _TAG_FIELDS:
            yield from tags_in(_at(row, name))
        for name in self.tag_fields:
            yield from (f"{as_tag(re.split('[.:]', name)[-1])}:{tag}" for tag in tags_in(_at(row, name)))


def _as_case(row: Mapping[str, Any]) -> Case:
    """promptfoo's `vars` are fields too."""
    variables = row.get("vars")
    return Case({**variables, **row} if isinstance(variables, Mapping) else row)


def label_of(value: object) -> str:
    """The id or name that a value gives itself, if any."""
    return _label(value, ("id", *_LABELS))


def _label(row: object, names: Iterable[str]) -> str:
    values = (_at(row, name) for name in names)
    return next((as_id(str(value)) for value in values if value is not None and str(value).strip()), "")


def _at(row: object, path: str) -> object:
    """The field of that name in any letter case, or the one that a dotted path leads to."""
    if not (fields := {str(key).casefold(): value for key, value in fields_of(row).items()}):
        return None
    first, _, rest = path.casefold().partition(".")
    return fields.get(path.casefold(), _at(fields.get(first), rest) if rest else None)


def tags_in(value: object) -> list[str]:
    """From a list, or from text such as `a, b` or `["a", "b"]`."""
    parts = value if isinstance(value, list | tuple | set | frozenset) else re.split(r"(?<!\\)[,;|]", str(value))
    return [] if value is None else sorted(filter(None, (as_tag(str(part)) for part in parts)))


def as_tag(text: str) -> str:
    """In the characters that a word of `-k` may have."""
    return re.sub(r"[^\w:+./-]+", "-", as_id(text)).strip("-").lower()


def keyword(tag: str) -> str:
    """What `-k` matches. The brackets let it ask for the whole tag."""
    return f"[tag:{as_tag(tag)}]"
