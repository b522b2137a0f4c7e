"""Reading on past a key that a YAML table has twice, where a strict reader stops."""

from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from invar_core import UsageError, read_text
from invar_sql import YamlDocument


def read_past_repeats(path: Path, name: str) -> tuple[YamlDocument, list[tuple[str, int]]]:
    """The document with the first of each key, and the others with their lines. Raises `UsageError`."""
    try:
        return YamlDocument.read(path, name), []
    except UsageError as error:
        if "found duplicate key" not in error.message:
            raise
        # It got as far as building values, so it is within the limits of size and nesting.
        yaml = YAML(typ="safe", pure=True)
        root = yaml.compose(read_text(path))
        repeats = _drop_repeats(root)
        try:
            return YamlDocument(name, yaml.constructor.construct_document(root), root), repeats
        except (YAMLError, ValueError, TypeError, KeyError):
            raise error from None


def _drop_repeats(node: Node) -> list[tuple[str, int]]:
    if isinstance(node, ScalarNode):
        node.tag = str(node.tag).replace(":timestamp", ":str")
        return []
    repeats, children = [], node.value
    if isinstance(node, MappingNode):
        kept = {}
        for key, value in node.value:
            if str(key.value) in kept:
                repeats.append((str(key.value), key.start_mark.line + 1))
            else:
                kept[str(key.value)] = (key, value)
        node.value = list(kept.values())
        children = [value for _, value in node.value]
    return repeats + [repeat for child in children for repeat in _drop_repeats(child)]
