"""Shapes of Pydantic's models, dataclasses and own types. A model validates itself, so its shape may be loose."""

import datetime as dt
import re
from inspect import Parameter
from typing import Any

from attrs import evolve

from invar_core import read_signature
from invar_inputs_pydantic.constraints import constrained_shape
from invar_python.inputs import (
    OMITTED,
    Field,
    Record,
    Scalar,
    Scope,
    Shape,
    Unsupported,
    constrained,
    narrowed_by_checks,
    optional,
    shape_of,
    stand_in,
    strategies_of,
    strategy_shape,
)

_EMAIL = Scalar(str, must_match=(_ADDRESS := re.compile(r"[a-z][a-z0-9]*@[a-z]+\.(com|org)")), patterns=(_ADDRESS,))
_URL = Scalar(str, patterns=(re.compile(r"https?://[a-z]+\.(com|org)(:80)?(/[a-z0-9]*)*(\?[a-z]=[a-z0-9]*)?"),))
# These classes are only markers: a field that has one holds a standard type, within constraints.
_MARKERS: dict[str, tuple[type, dict[str, Any]]] = {
    "AwareDatetime": (dt.datetime, {"test": lambda moment: moment.tzinfo}),
    "NaiveDatetime": (dt.datetime, {}),
    "PastDate": (dt.date, {"le": dt.date(2024, 12, 31)}),
    "FutureDate": (dt.date, {"ge": dt.date(2100, 1, 1)}),
    "PastDatetime": (dt.datetime, {"le": dt.datetime(2024, 12, 31)}),
    "FutureDatetime": (dt.datetime, {"ge": dt.datetime(2100, 1, 1)}),
}
_HOLDERS: dict[str, Shape] = {
    **dict.fromkeys(("AnyUrl", "AnyHttpUrl", "HttpUrl"), _URL),
    "SecretStr": Scalar(str),
    "SecretBytes": Scalar(bytes),
}


def is_model(cls: type) -> bool:
    """One with an `__init__` of its own is built like any other class."""
    return hasattr(cls, "__pydantic_fields__") and not (
        getattr(cls, "__pydantic_custom_init__", False)
        and all(
            parameter.kind is not parameter.VAR_KEYWORD
            for parameter in read_signature(cls.__init__).parameters.values()  # type: ignore[misc]
        )
    )


def own_type_shape(cls: Any, scope: Scope) -> Shape | None:
    if not isinstance(cls, type) or cls.__module__.partition(".")[0] != "pydantic":
        return None
    if held := _HOLDERS.get(cls.__name__):
        return Record((Field("value", held, Parameter.POSITIONAL_ONLY),), factory=cls, is_transparent=False)
    if cls.__name__ in _MARKERS:
        kind, constraints = _MARKERS[cls.__name__]
        return constrained(shape_of(kind, evolve(scope, has_zones=cls.__name__ == "AwareDatetime")), **constraints)
    return _EMAIL if cls.__name__ == "EmailStr" else None


def validators_of(cls: type) -> list[Any]:
    decorators = getattr(cls, "__pydantic_decorators__", None)
    kinds = ("field_validators", "model_validators", "validators", "root_validators")
    return [validator for kind in kinds for validator in getattr(decorators, kind, {}).values()]


def model_shape(cls: Any, scope: Scope) -> Record | None:
    if not is_model(cls):
        return None
    if hasattr(cls, "model_rebuild"):
        cls.model_rebuild(raise_errors=False)  # resolves the names that were defined after it
    declared = {name: info for name, info in cls.__pydantic_fields__.items() if info.init is not False}
    record = Record(tuple(_field(cls, name, info, scope) for name, info in declared.items()), factory=cls)
    for validator in validators_of(cls):
        record = _narrowed_by(record, validator)
    keywords = [_keyword(cls, name, info) for name, info in declared.items()]
    is_plain = keywords == list(declared) and not _may_change_values(cls)
    fields = tuple(evolve(field, name=keyword) for field, keyword in zip(record.fields, keywords, strict=True))
    return evolve(record, fields=fields, is_transparent=is_plain)


def _field(cls: type, name: str, info: Any, scope: Scope) -> Field:
    if listed := strategy_shape(strategies_of(cls).get(name), scope):
        return Field(name, listed, Parameter.KEYWORD_ONLY)
    try:
        shape = constrained_shape(info.annotation, info.metadata, scope)
    except Unsupported as refusal:
        if info.is_required():
            raise Unsupported(f"{cls.__qualname__}, whose field `{name}` needs {refusal}") from None
        return Field(name, stand_in([OMITTED], refusal), Parameter.KEYWORD_ONLY)
    return Field(name, shape if info.is_required() else optional(shape), Parameter.KEYWORD_ONLY)


def _keyword(cls: Any, name: str, info: Any) -> str:
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    if config.get("populate_by_name") or config.get("validate_by_name"):
        return name
    aliases = getattr(info.validation_alias, "choices", [info.validation_alias])
    return next((alias for alias in (*aliases, info.alias) if isinstance(alias, str)), name)


def _narrowed_by(record: Record, validator: Any) -> Record:
    if getattr(validator.info, "mode", "") != "after":
        return evolve(record, checks=(*record.checks, validator.func))
    value = next(iter(read_signature(validator.func).parameters), "")
    for route in [(name,) for name in validator.info.fields] if hasattr(validator.info, "fields") else [()]:
        record = narrowed_by_checks(record, getattr(validator.func, "__func__", validator.func), {value: route})
    return record


def _may_change_values(cls: Any) -> bool:
    """Whether a field may read back otherwise than it was given."""
    if not hasattr(cls, "model_config") or cls.__pydantic_custom_init__ or cls.__pydantic_post_init__:
        return True
    settings = (key for key, value in cls.model_config.items() if value)
    if validators_of(cls) or any(key.startswith("str_") or key == "use_enum_values" for key in settings):
        return True
    written = repr([(field.annotation, field.metadata) for field in cls.__pydantic_fields__.values()])
    return bool(re.search(r"Validator\(|(strip_whitespace|to_upper|to_lower)=True", written))
