"""The hooks in .pre-commit-config.yaml. They are spliced into the text, since no YAML writer keeps every byte."""

import configparser
import json
import re
import shlex
from io import StringIO
from textwrap import indent
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from invar_init.additions import in_line_endings_of
from invar_init.environment import Environment, checkout_above, read_toml, table_at
from invar_init.plan import Plan, refusal

CONFIG = ".pre-commit-config.yaml"

# Without settings, plain mypy refuses what the guard accepts: untyped libraries, folders without __init__.py, and
# contracts that read a parameter which their lambda does not list.
_LIKE_THE_GUARD = "--ignore-missing-imports --explicit-package-bases --follow-imports=skip"
_LEFT_OUT = r"(^|/)(\.[^/]+|tests?|build|dist|scripts|templates|venv|_?vendor(ed)?|third_party|3rdparty)/"


def add_hooks(plan: Plan, environment: Environment) -> None:
    text = plan.read(CONFIG)
    config = _load(text)
    repos = config.get("repos") or []
    present = [hook for repo in repos for hook in repo.get("hooks") or []]
    guard = _hook("invar-guard", [*environment.command("invar"), "guard"], pass_filenames=False, always_run=True)
    hooks = []
    if (existing := next((hook for hook in present if _runs(hook, "invar[ -]guard")), None)) is None:
        hooks.append(guard)
    elif existing.get("entry") == "invar guard" != guard["entry"]:
        plan.notes.append(f"The guard hook in {CONFIG} takes invar from PATH. Its entry could be `{guard['entry']}`.")
    if not any(_runs(hook, "d?mypy") for hook in present):
        hooks.append(_mypy_hook(plan, environment))
    if hooks:
        repo = {"repo": "local", "hooks": hooks}
        text = _spliced(text, repo)
        if not _means(text, config | {"repos": [*repos, repo]}):
            raise refusal(f"Hooks cannot be added to {CONFIG} as it is laid out", "Write `repos` as a plain list")
        if checkout_above(plan):
            plan.notes.append(f"pre-commit reads {CONFIG} at the top of the checkout. Copy the hooks there.")
        else:
            plan.notes.append("Run `pre-commit install` to have git run the guard before each commit.")
    plan.write(CONFIG, text)


def _hook(name: str, command: list[str], **options: object) -> dict[str, object]:
    return {"id": name, "name": name.replace("-", " "), "entry": shlex.join(command), "language": "system", **options}


def _runs(hook: dict[str, Any], program: str) -> bool:
    return bool(re.search(rf"\b{program}\b", f"{hook.get('id')}\n{hook.get('entry')}"))


def _mypy_hook(plan: Plan, environment: Environment) -> dict[str, object]:
    command = environment.command("mypy")
    settings = _mypy_settings(plan)
    if settings is None:
        flags = [*_LIKE_THE_GUARD.split(), "--disable-error-code=name-defined"]
        # The project has not asked for types, so they do not stop a commit.
        options = {"files": r"\.py$", "exclude": _LEFT_OUT, "require_serial": True, "stages": ["manual"]}
        return _hook("mypy", command, args=flags, **options)
    targets = [] if settings & {"files", "packages", "modules"} else ["."]
    return _hook("mypy", [*command, *targets], files=r"\.pyi?$", pass_filenames=False)


def _mypy_settings(plan: Plan) -> set[str] | None:
    """The keys of the project's mypy settings, looked for in mypy's order."""
    for name in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
        if name.endswith(".toml"):
            if "mypy" in (tools := table_at(read_toml(plan, name), "tool")):
                return set(table_at(tools, "mypy"))
            continue
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(plan.read(name), name)
        except configparser.Error as error:
            raise refusal(f"{name} cannot be parsed: {error.message.splitlines()[0]}") from None
        if parser.has_section("mypy"):
            return set(parser["mypy"])
    return None


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = False, 1000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _load(text: str) -> dict[str, Any]:
    try:
        config = _yaml().load(text)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{getattr(error, 'problem', '')} (line {mark.line + 1})" if mark else str(error).partition("\n")[0]
        raise refusal(f"{CONFIG} is not valid YAML: {cause}") from None
    config = {} if config is None else config
    if not (
        isinstance(config, dict)
        and _are_tables(config.get("repos"))
        and all(_are_tables(repo.get("hooks")) for repo in config.get("repos") or [])
    ):
        raise refusal(f"{CONFIG} is not a mapping with a list of `repos`, each with a list of `hooks`")
    return config


def _are_tables(items: object) -> bool:
    return items is None or (isinstance(items, list) and all(isinstance(item, dict) for item in items))


def _means(text: str, expected: dict[str, Any]) -> bool:
    try:
        return bool(_yaml().load(text) == expected)
    except (YAMLError, RecursionError):
        return False


def _spliced(text: str, repo: dict[str, Any]) -> str:
    def insert(into: str, index: int, lines: str) -> str:
        gap = "\n" if index and into[index - 1] not in "\r\n" else ""
        return into[:index] + in_line_endings_of(text, gap + lines) + into[index:]

    stream = StringIO()
    _yaml().dump({"repos": [repo]}, stream)
    whole = stream.getvalue()
    item = whole.partition("\n")[2]
    root = _yaml().compose(text)
    if root is None or root.id != "mapping":
        return insert(text, len(text), whole)
    key, repos = next(((key, value) for key, value in root.value if key.value == "repos"), (None, None))
    if key is None or repos is None:
        return insert(text, _end_of(text, root), indent(whole, " " * root.start_mark.column))
    start, end = repos.start_mark.index, repos.end_mark.index
    if repos.id == "sequence" and repos.flow_style and (repos.value or root.flow_style):
        index = repos.value[-1].end_mark.index if repos.value else end - 1
        return text[:index] + (", " if repos.value else "") + json.dumps(repo) + text[index:]
    if repos.id == "sequence" and repos.value:
        dashes = re.findall(r"[\r\n]( *)-(?=\s)", text[: repos.value[0].start_mark.index]) or [""]
        return insert(text, _end_of(text, repos), re.sub(r"(?m)^  ", dashes[-1], item))
    # `repos:`, `repos: null` or `repos: []`: the list takes the place of the empty value.
    if start < end and "#" not in text[start:end]:
        text = text[:start].rstrip(" ") + text[end:]
    line_end = text.find("\n", key.end_mark.index) + 1 or len(text)
    return insert(text, line_end, indent(item, " " * key.start_mark.column))


def _end_of(text: str, node: Any) -> int:
    """Where a block collection's lines end. Blank lines and unindented comments after it belong to what follows."""
    end = node.end_mark.index
    lines = StringIO(text[:end], newline="").readlines()
    while lines and (not lines[-1].strip() or lines[-1].startswith("#")):
        end -= len(lines.pop())
    return int(end)
