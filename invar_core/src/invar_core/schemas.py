"""JSON Schema for the data that cattrs reads and writes for an attrs class."""

from collections.abc import Mapping
from enum import Enum
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import attrs

from invar_core.conversion import unstructure
from invar_core.parameters import parameter_of
from invar_core.plain import json_fields
from invar_core.signatures import Signature, is_text_list, is_union

Schema = dict[str, Any]

_SCALARS: dict[Any, str] = {bool: "boolean", int: "integer", float: "number", str: "string", NoneType: "null"}


def input_schema(signature: Signature) -> Schema:
    writer = _Writer(is_input=True)
    fields = signature.fields(for_people=False)
    schema = writer.record(fields)
    for field in fields:
        if is_text_list(field.type):
            either = [{"type": "string"}, writer.schema(field.type)]
            schema["properties"][field.name] = {"anyOf": either, **writer.notes(field)}
    return writer.finished(schema)


def output_schema(signature: Signature) -> Schema:
    writer = _Writer(is_input=False)
    return writer.finished(writer.record(json_fields(signature.output)))


class _Writer:
    def __init__(self, *, is_input: bool) -> None:
        self._is_input = is_input
        self._names: dict[type, str] = {}
        self._definitions: dict[str, Schema] = {}

    def finished(self, schema: Schema) -> Schema:
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def record(self, fields: list["attrs.Attribute[Any]"]) -> Schema:
        fields = [field for field in fields if field.init or not self._is_input]
        required = [field.name for field in fields if field.default is attrs.NOTHING or not self._is_input]
        properties = {field.name: self.schema(field.type) | self.notes(field) for field in fields}
        # Outputs stay open, because a later release may add keys.
        closed = {"additionalProperties": False} if self._is_input else {}
        return {"type": "object", "properties": properties, "required": required, **closed}

    def notes(self, field: "attrs.Attribute[Any]") -> Schema:
        notes: Schema = {"description": text} if (text := parameter_of(field).help) else {}
        has_default = field.default is not attrs.NOTHING  # which is itself a member of an enum
        if self._is_input and has_default and isinstance(field.default, str | int | float | tuple | Enum):
            notes["default"] = unstructure(field.default)
        return notes

    def schema(self, kind: Any) -> Schema:
        origin, arguments = get_origin(kind) or kind, get_args(kind)
        if hasattr(kind, "__supertype__"):
            return self.schema(kind.__supertype__)
        if kind is float and not self._is_input:
            return {"type": ["number", "string"]}  # NaN and the infinities are written as text
        if kind in _SCALARS:
            return {"type": _SCALARS[kind]}
        if origin is Literal:
            return {"enum": list(arguments)}
        if is_union(kind):
            return {"anyOf": [self.schema(member) for member in arguments]}
        if origin is tuple and arguments and arguments[-1] is not ...:
            items = [self.schema(member) for member in arguments]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
        if origin in (tuple, list, set, frozenset):
            return {"type": "array", "items": self.schema(arguments[0]) if arguments else {}}
        if origin in (dict, Mapping):
            return {"type": "object", "additionalProperties": self.schema(arguments[1]) if arguments else {}}
        if isinstance(kind, type) and issubclass(kind, Enum):
            return {"enum": [member.value for member in kind]}
        return self._reference(kind) if attrs.has(kind) else {}

    def _reference(self, model: type[Any]) -> Schema:
        if model not in self._names:
            is_taken = model.__name__ in self._names.values()
            name = self._names[model] = f"{model.__name__}{len(self._names) if is_taken else ''}"
            self._definitions[name] = self.record(json_fields(attrs.resolve_types(model)))
        return {"$ref": f"#/$defs/{self._names[model]}"}
