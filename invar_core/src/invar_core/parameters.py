"""Declaring an operation's parameters once, for the command line and for tools."""

from typing import Any

import attrs

_KEY = "invar"


@attrs.frozen
class Parameter:
    help: str = ""
    flags: tuple[str, ...] = ()
    positional: bool = False
    people_only: bool = False
    command_only: bool = False
    locates_project: bool = False
    command_default: Any = None
    from_file: bool = False
    picks_format: bool = False
    names_from: str | None = None
    flags_from: str | None = None


def parameter(
    help: str,
    *,
    default: Any = attrs.NOTHING,
    flags: tuple[str, ...] = (),
    positional: bool = False,
    people_only: bool = False,
    command_only: bool = False,
    locates_project: bool = False,
    command_default: Any = None,
    from_file: bool = False,
    picks_format: bool = False,
    names_from: str | None = None,
    flags_from: str | None = None,
    validator: Any = None,
) -> Any:
    """A field of an operation's request.

    `flags` replaces the flag made from the field's name. A `people_only` field is absent from the tool. So is a
    `command_only` one, but a coding agent may still give its flag to a checking command. On the command
    line, the project root is searched from the path in a `locates_project` field, not from the working directory.
    There, too, a flag's `command_default` replaces `default`; a `from_file` flag names the file that holds the text,
    or - for standard input; and the command prints JSON when a `picks_format` field is "json". Tab offers the
    names of what plugins give to the hook `names_from`.

    A `flags_from` field is no parameter itself. Each descriptor of that hook becomes a flag, with its `summary` for
    help, unless its `has_flag` is false. The field receives the names of those that were given.
    """
    declared = Parameter(
        help=help,
        flags=flags,
        positional=positional,
        people_only=people_only,
        command_only=command_only,
        locates_project=locates_project,
        command_default=command_default,
        from_file=from_file,
        picks_format=picks_format,
        names_from=names_from,
        flags_from=flags_from,
    )
    return attrs.field(default=default, validator=validator, metadata={_KEY: declared})


def parameter_of(field: "attrs.Attribute[Any]") -> Parameter:
    declared: Parameter = field.metadata.get(_KEY, Parameter())
    return declared
