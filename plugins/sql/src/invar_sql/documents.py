"""Reading a user's YAML file, within limits, so that every complaint can name its line."""

from pathlib import Path
from typing import Any, TypeVar

from attrs import frozen
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from invar_core import UsageError, read_text, structure

T = TypeVar("T")

MAX_BYTES = 2 * 2**20
MAX_DEPTH = 50
MAX_VALUES = 500_000
_CORRECT_IT = "Correct it and run the command again."


class _Constructor(SafeConstructor):
    """Dates stay text, as they do in JSON."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def malformed(file: str, line: int, cause: str, next_step: str = _CORRECT_IT) -> UsageError:
    return UsageError(f"{file}:{line}: {cause}", next_step, code="bad_manifest")


@frozen
class YamlDocument:
    """`data` is plain data. A place in it is given as the keys and indexes that lead there."""

    name: str
    data: Any
    _root: Node | None = None
    _text: str = ""

    @classmethod
    def read(cls, path: Path, name: str) -> "YamlDocument":
        """`name` is what messages call the file. Raises `UsageError`."""
        text = read_text(path, max_bytes=MAX_BYTES)
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor, yaml.max_depth = _Constructor, MAX_DEPTH
        try:
            root = yaml.compose(text)
            if root is not None and _expanded_size(root, {}) > MAX_VALUES:
                raise malformed(name, 1, f"with its aliases expanded, it holds more than {MAX_VALUES:,} values.")
            return cls(name, None if root is None else yaml.constructor.construct_document(root), root, text)
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            raise malformed(name, mark.line + 1 if mark else 1, f"not valid YAML: {_cause(error)}.") from None
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise malformed(name, line, f"not valid YAML: {error.reason}.") from None
        except (ValueError, TypeError, KeyError, AssertionError, RecursionError) as error:
            raise malformed(name, 1, f"not valid YAML: {error}.") from None

    def line(self, *place: str | int) -> int:
        """The line of that place, or of the nearest one above it that exists."""
        return self._find(place)[1] + 1

    def as_written(self, *place: str | int) -> Any:
        """The value there, with the user's own text in place of each number or truth value, such as 01 or 1.10."""
        node = self._find(place)[0]
        if isinstance(node, SequenceNode):
            return [self.as_written(*place, index) for index in range(len(node.value))]
        if not isinstance(node, ScalarNode):
            return {}
        return None if str(node.tag).endswith(":null") else node.value

    def as_sql(self, *place: str | int) -> str:
        """The text there. YAML joins the lines of all but a `|` block, but here a comment still ends with its line."""
        node = self._find(place)[0]
        assert isinstance(node, ScalarNode)
        if node.style == "|" or not ("--" in node.value or "#" in node.value):
            return str(node.value)
        header, source = "", self._text[node.start_mark.index : node.end_mark.index]
        if node.style == ">":
            header, source = source.partition("\n")[0] + "\n", source.partition("\n")[2]
        # YAML keeps a line break that an empty line follows.
        lines = (f"{line}\n" if "--" in line or "#" in line else line for line in source.splitlines())
        return str(YAML(typ="safe", pure=True).load("- " + header + "\n ".join(["", *lines]).lstrip("\n"))[0])

    def _find(self, place: tuple[str | int, ...]) -> tuple[Node | None, int]:
        node, line = self._root, 0
        for step in place:
            if isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
                marked = node = node.value[step]
            elif isinstance(node, MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == step]):
                marked, node = pairs[-1]
            else:
                break
            line = marked.start_mark.line
        return node, line

    def error(self, cause: str, *place: str | int, next_step: str = _CORRECT_IT) -> UsageError:
        return malformed(self.name, self.line(*place), cause, next_step)

    def structured(self, data: Any, model: type[T], *place: str | int) -> T:
        """`data`, which stands at `place`, as an attrs class. A wrong key or type is an error with its line."""
        try:
            return structure(data, model)
        except UsageError as error:
            cause = error.message.partition("\n")[0]
            steps = cause.partition(": ")[0].replace("[", ".").replace("]", "").split(".")
            raise self.error(cause, *place, *(int(step) if step.isdecimal() else step for step in steps)) from None


def _expanded_size(node: Node, sizes: dict[int, int]) -> int:
    if id(node) not in sizes:
        sizes[id(node)] = MAX_VALUES  # what a node counts as inside itself
        children = node.value if isinstance(node, SequenceNode) else []
        if isinstance(node, MappingNode):
            children = [child for pair in node.value for child in pair]
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]


def _cause(error: MarkedYAMLError) -> str:
    if isinstance(error, MaxDepthExceededError):
        return f"it is nested more than {MAX_DEPTH} deep"
    if isinstance(error, DuplicateKeyError):
        return str(error.problem).partition(" with value")[0]
    if "'\\t'" in str(error.problem):
        return "a tab is used to indent, where YAML needs spaces"
    return ", ".join(filter(None, (error.context, error.problem)))
