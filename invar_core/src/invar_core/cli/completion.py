"""What Tab offers, beyond the commands and flags that click knows."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import click

Completer = Callable[[click.Context, click.Parameter, str], list[Any]]


def is_completing() -> bool:
    return "_INVAR_COMPLETE" in os.environ


def files(_: click.Context, __: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return [CompletionItem(typed, type="file")]


def words(source: Callable[[], Iterable[str]]) -> Completer:
    return lambda _, __, typed: sorted(word for word in source() if word.startswith(typed))


class CommandWithChildren(click.Command):
    """An operation that is also a group, as in `invariants` and `invariants suggest`."""

    children: Iterable[str] = ()

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        children = [CompletionItem(word) for word in self.children if word.startswith(incomplete)]
        return [*children, *super().shell_complete(ctx, incomplete)]
