"""What a manifest may say under each short form that has keys of its own."""

import attrs
from attrs import field, frozen, validators


@frozen(kw_only=True)
class AcceptedValues:
    column: tuple[str]
    values: tuple[str | None, ...] = field(validator=validators.min_len(1))


@frozen(kw_only=True)
class Relationships:
    column: tuple[str, ...] = attrs.field(validator=validators.min_len(1))
    to: str
    field: tuple[str, ...] = ()


@frozen(kw_only=True)
class Limits:
    min: str = ""
    max: str = ""
    above: str = ""
    below: str = ""

    @property
    def bounds(self) -> tuple[str, ...]:
        return tuple(f"{key} {text}" for key in attrs.fields_dict(Limits) if (text := getattr(self, key).strip()))


@frozen(kw_only=True)
class Range(Limits):
    column: tuple[str]


@frozen(kw_only=True)
class Pattern:
    column: tuple[str]
    regex: str = ""
    like: str = ""

    def __attrs_post_init__(self) -> None:
        if bool(self.regex) == bool(self.like):
            raise ValueError("`pattern` needs either a `regex` or a `like`")


@frozen(kw_only=True)
class Freshness:
    column: tuple[str]
    within: str


@frozen(kw_only=True)
class OtherTotal:
    table: str
    sum: str = ""
    by: tuple[str, ...] = ()
    where: str = ""


@frozen(kw_only=True)
class Totals:
    equals: OtherTotal
    sum: str = ""
    by: tuple[str, ...] = ()
    tolerance: str = ""
