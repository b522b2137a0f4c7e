"""The manual's pages, as blocks, tables, links and code spans."""

import re
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from workspace import ROOT

PATTERNS = ("*.md", "docs/*.md", "invar_*/README.md", "plugins/*/README.md", "cookbook/*/README.md")
PAGES = sorted(file.relative_to(ROOT).as_posix() for pattern in PATTERNS for file in ROOT.glob(pattern))


@dataclass(frozen=True)
class Block:
    language: str
    text: str


@cache
def tree(page):
    return SyntaxTreeNode(MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8")))


def nodes(root, *types):
    return [node for node in root.walk() if node.type in types]


def blocks(page):
    return [Block(node.info.strip(), node.content) for node in nodes(tree(page), "fence", "code_block")]


def spans(root):
    return [node.content for node in nodes(root, "code_inline")]


def words(root):
    return "".join(node.content for node in nodes(root, "text", "code_inline"))


def links(page):
    """Those that stay in the repository."""
    targets = (node.attrs.get("href") or node.attrs["src"] for node in nodes(tree(page), "link", "image"))
    return [target for target in targets if not re.match(r"https?://", target)]


def anchors(page):
    """As GitHub makes them. A heading that repeats is reached by its first anchor only."""
    return {re.sub(r"[^\w -]", "", words(node).lower()).replace(" ", "-") for node in nodes(tree(page), "heading")}


def columns(table):
    """Each heading with the code spans below it."""
    for heading, *cells in zip(*(row.children for row in nodes(table, "tr")), strict=True):
        yield words(heading), [span for cell in cells for span in spans(cell)]
