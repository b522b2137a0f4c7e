"""The public surface: for each thing, the names that programs may rely on. Run this file to pin what is new."""

import ast
import inspect
import tempfile
from collections import defaultdict
from importlib import import_module

import attrs
import click

from invar_core import Kernel, Report, resolve
from invar_core.cli.invocation import Invocation
from invar_core.cli.tree import Tree
from invar_core.schemas import output_schema
from invar_core.settings import HostSettings
from invar_core.signatures import signature_of
from workspace import ROOT, member_folders

PINNED = ROOT / "tests/end_to_end/samples/public-surface.txt"
HOOKS = ("rules", "verifiers", "reporters", "executors", "check_parts", "agent_adapters", "invariant_backends")


def pinned():
    lines = (line.partition(": ") for line in PINNED.read_text(encoding="utf-8").splitlines())
    return {(thing, name) for thing, _, names in lines for name in names.split()}


def current():
    with tempfile.TemporaryDirectory() as empty:
        invocation = Invocation(["--root", empty], ())
        return {*exports(), *commands(Tree(invocation), "invar"), *plugged_in(Kernel(empty))}


def exports():
    for file in sorted(file for folder in member_folders().values() for file in folder.glob("src/*/**/*.py")):
        tree = ast.parse(file.read_bytes())
        if any(isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__" for node in tree.body):
            parts = file.with_suffix("").parts
            name = ".".join(parts[len(parts) - parts[::-1].index("src") :]).removesuffix(".__init__")
            module = import_module(name)
            for exported in module.__all__:
                yield f"module {name}", exported
                yield from members(f"{name}.{exported}", getattr(module, exported))


def members(name, value):
    if not getattr(value, "__module__", "").startswith("invar"):
        return
    if inspect.isfunction(value) or (inspect.isclass(value) and inspect.isfunction(value.__init__)):
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            yield from ((f"call {name}", mark) for mark in ways_to_pass(position, parameter))
    if inspect.isclass(value):
        own = [base for base in value.__mro__ if base.__module__.startswith("invar")]
        for member in {each for base in own for each in (*vars(base), *inspect.get_annotations(base))}:
            if not member.startswith("_"):
                yield f"class {name}", member
                if inspect.isfunction(method := getattr(value, member, None)):
                    yield from members(f"{name}.{member}", method)


def ways_to_pass(position, parameter):
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        yield "*" if parameter.kind == parameter.VAR_POSITIONAL else "**"
    elif parameter.name != "self":
        yield parameter.name if parameter.kind == parameter.KEYWORD_ONLY else f"{parameter.name}@{position}"
        if parameter.default is not parameter.empty:
            yield f"{parameter.name}?"


def commands(command, name):
    yield f"command {name}", "."
    for parameter in command.params:
        yield from ((f"command {name}", flag) for flag in (*parameter.opts, *parameter.secondary_opts))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            child = command.get_command(context, word)
            yield from commands(child, f"{name} {word}")
            for leaf in getattr(child, "children", ()):
                _, group, _ = command.resolve_command(context, [word, leaf])
                yield from commands(group.get_command(context, leaf), f"{name} {word} {leaf}")


def plugged_in(kernel):
    for tool in kernel.get_available_tools():
        yield "tools", tool["name"]
        yield from ((f"tool {tool['name']}", key) for key in keys_of(tool["input_schema"]))
    for name, operation in kernel.operations.items():
        signature = signature_of(operation, kernel.registry)
        thing = "json report" if signature.output is Report else f"json {name}"
        yield from ((thing, key) for key in keys_of(output_schema(signature)))
    for name, model in settings_models(kernel):
        yield from ((f"settings {name}".strip(), key) for key in (attrs.fields_dict(model) if attrs.has(model) else ()))
    for hook in HOOKS:
        yield from ((hook, name) for name in kernel.registry.collect(f"invar_{hook}"))
    for file in (file for folder in member_folders().values() for file in folder.glob("src/*/hookspecs.py")):
        yield from (("hooks", name) for name in dir(import_module(f"{file.parent.name}.hookspecs")) if "invar_" in name)


def settings_models(kernel):
    yield "", HostSettings
    yield from ((owner.table, resolve(owner.model)) for owner in kernel.registry.collect("invar_settings").values())


def keys_of(schema, definitions=None, prefix="", followed=()):
    definitions = schema.get("$defs", {}) if definitions is None else definitions
    if (reference := schema.get("$ref")) and reference not in followed:
        target = definitions[reference.rpartition("/")[2]]
        yield from keys_of(target, definitions, prefix, (*followed, reference))
    for key, inner in schema.get("properties", {}).items():
        yield prefix + key
        yield from keys_of(inner, definitions, f"{prefix}{key}.", followed)
    for inner in (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())):
        if isinstance(inner, dict):
            yield from keys_of(inner, definitions, prefix, followed)


if __name__ == "__main__":
    by_thing = defaultdict(list)
    for thing, name in sorted(pinned() | current()):
        by_thing[thing].append(name)
    PINNED.write_text("".join(f"{thing}: {' '.join(names)}\n" for thing, names in by_thing.items()), encoding="utf-8")
