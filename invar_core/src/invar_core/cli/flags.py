"""A request's fields as command-line parameters, and back."""

import json
import sys
from enum import Enum
from typing import Any, Literal, get_args, get_origin

import attrs
import click

from invar_core.cli import completion
from invar_core.context import Context
from invar_core.errors import OperationError, UsageError
from invar_core.files import MAX_TEXT_BYTES, read_text
from invar_core.kernel import Kernel
from invar_core.parameters import parameter_of
from invar_core.signatures import Signature, without_none


def click_parameter(field: "attrs.Attribute[Any]", kernel: Kernel) -> click.Parameter:
    """Whatever is not given arrives as None or (), so that the request's own default applies."""
    declared = parameter_of(field)
    kind, is_many = _element(field.type)
    is_required = field.default is attrs.NOTHING
    complete: completion.Completer | None = completion.files if kind is str else None
    if hook := declared.names_from:
        complete = completion.words(lambda: kernel.registry.collect(hook))
    if declared.positional:
        count = -1 if is_many else 1
        return click.Argument([field.name], is_required, type=_click_type(kind), nargs=count, shell_complete=complete)
    name = field.name.replace("_", "-")
    if kind is bool:
        flags = declared.flags or (f"--{name}" if field.default is False else f"--{name}/--no-{name}",)
        return click.Option([*flags, field.name], is_flag=True, default=None, help=declared.help)
    value = field.default if declared.command_default is None else declared.command_default
    default = f" Default: {value}." if isinstance(value, str | int | float) and value else ""
    return click.Option(
        [*(declared.flags or (f"--{name}",)), field.name],
        type=_click_type(kind),
        multiple=is_many,
        required=is_required,
        shell_complete=complete,
        metavar="FILE" if declared.from_file else None,
        help=declared.help + (" Read from FILE, or from standard input for -." if declared.from_file else default),
    )


def build_request(signature: Signature, values: dict[str, Any]) -> Any:
    arguments = {}
    for field in signature.fields(for_people=True):
        given = values.get(field.name)
        if (value := parameter_of(field).command_default if given is None else given) not in (None, ()):
            kind, is_many = _element(field.type)
            converted = tuple(_converted(item, kind, field.name) for item in (value if is_many else (value,)))
            arguments[str(field.alias)] = converted if is_many else converted[0]
    try:
        return signature.request(**arguments)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{error.args[0]}.", "See the command's --help.") from None


def with_files_read(request: Any, context: Context) -> Any:
    """The request with text in each `from_file` field, where the command line gave a file's name."""
    texts = {
        field.alias: _text_of(name, context)
        for field in attrs.fields(type(request))
        if parameter_of(field).from_file and (name := getattr(request, field.name)) is not None
    }
    return attrs.evolve(request, **texts) if texts else request


def _text_of(name: str, context: Context) -> str:
    if name != "-":
        if not context.path(name).exists():
            advice = "Name a file that holds the text, or give - and pipe the text in."
            raise OperationError(f"There is no file {name!r}.", advice, code="file_not_found")
        return read_text(context.path(name))
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise UsageError(f"Standard input is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB.", "Split it.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("Standard input is not UTF-8.", "Convert it to UTF-8.", code="unreadable") from None


def _element(kind: object) -> tuple[Any, bool]:
    kind = without_none(kind)
    return (get_args(kind)[0], True) if get_origin(kind) is tuple else (kind, False)


def _is_enum(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)


def _click_type(kind: Any) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind), case_sensitive=False)
    if _is_enum(kind):
        return click.Choice([member.value for member in kind], case_sensitive=False)
    return kind if kind in (int, float) else str


def _converted(value: Any, kind: Any, name: str) -> Any:
    if _is_enum(kind):
        return kind(value)
    if not (attrs.has(kind) or get_origin(kind) in (dict, list)):
        return value
    from invar_core.conversion import structure

    try:
        return structure(json.loads(value), kind, where=name)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid JSON: {error}.", "Quote it as one argument.") from None
