"""What the manual names exists, and what exists is in the manual."""

import posixpath
import re
from collections import defaultdict

import attrs
import pytest

import surface
from invar_core import Kernel
from invar_core.cli.invocation import Invocation
from invar_core.cli.tree import Tree
from manual import PAGES, anchors, blocks, columns, links, nodes, spans, tree
from workspace import ROOT

FLAG = re.compile(r"(?<![\w!<-])(--[a-z][a-z-]*|-[a-z])(?![\w-])")
TABLE = re.compile(r"\[tool\.invar\.?([\w-]*)]")
# gh's, pytest's, Django's, and a negated variable
NOT_OURS = {"--doctest-modules", "--ds", "--edit-last", "--settings", "-p", "-x"}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return Kernel(tmp_path_factory.mktemp("empty"))


@pytest.fixture(scope="module")
def flags(kernel):
    """By command, groups included."""
    found = defaultdict(set)
    for thing, name in surface.commands(Tree(Invocation(["--root", str(kernel.root)], ())), "invar"):
        found[thing.removeprefix("command ")].update(FLAG.findall(name), ["--help"])
    return dict(found)


@pytest.fixture(scope="module")
def keys(kernel):
    """By table. Those of a table within a table have its name in front."""

    def keys_of(model):
        for each in attrs.fields(model) if attrs.has(model) else ():
            yield each.name
            yield from (f"{each.name}.{inner}" for inner in keys_of(each.type))

    found = defaultdict(set)
    for table, model in surface.settings_models(kernel):
        found[table].update(keys_of(model))
    return dict(found)


def code_in(page):
    lines = (line.removeprefix("$ ") for block in blocks(page) for line in block.text.splitlines())
    return [*spans(tree(page)), *lines]


def command_at(text, flags):
    """The longest command that `text` starts with."""
    return max((name for name in flags if f"{text} ".startswith(f"{name} ")), key=len, default=None)


def test_links_lead_somewhere():
    def leads_somewhere(page, link):
        path, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
        return target.exists() and (not anchor or anchor in anchors(target.relative_to(ROOT).as_posix()))

    assert [(page, link) for page in PAGES for link in links(page) if not leads_somewhere(page, link)] == []


def test_the_readme_links_every_page():
    linked = {link.partition("#")[0] for link in links("README.md")}
    assert {page for page in PAGES if page.startswith("docs/")} - linked == set()


def test_commands_in_the_text_exist_with_their_flags(flags):
    def is_right(text):
        command = command_at(text, flags)
        is_group = any(name.startswith(f"{command} ") for name in flags)
        is_unknown = is_group and re.match(r" [a-z]", text.removeprefix(command))
        return not is_unknown and set(FLAG.findall(text)) <= flags[command]

    named = {(page, span) for page in PAGES for span in spans(tree(page)) if span.startswith("invar ")}
    assert {each for each in named if not is_right(each[1])} == {("docs/plugins.md", "invar greet NAME")}


def test_flags_belong_to_a_command_of_their_page(flags):
    def flags_in(root):
        return {flag for span in spans(root) if span.startswith("-") for flag in FLAG.findall(span)} - NOT_OURS

    every, wrong = set().union(*flags.values()), {}
    for page in PAGES:
        named = {command_at(text, flags) for text in code_in(page)} - {None, "invar"}
        own = [flags[name] for name in flags for group in named if f"{name} ".startswith(f"{group} ")]
        in_tables = {flag for table in nodes(tree(page), "table") for flag in flags_in(table)}
        wrong[page] = (in_tables - (flags["invar"].union(*own) if own else every)) | (flags_in(tree(page)) - every)
    assert {page: found for page, found in wrong.items() if found} == {}


def test_every_command_and_flag_is_documented(flags):
    """In full, or by its last word on a page that names its group."""
    pages = {page: "\n".join(code_in(page)) for page in PAGES if not page.startswith("docs/from-")}

    def is_in(command, text):
        group, _, word = command.rpartition(" ")
        return command in text or (group != "invar" and group in text and re.search(rf"(?m)^{word}\b", text))

    assert [command for command in flags if not any(is_in(command, text) for text in pages.values())] == []
    every = {flag for each in flags.values() for flag in each if flag.startswith("--")} - {"--help"}
    assert every - set(FLAG.findall("\n".join(pages.values()))) == set()


def test_the_tables_name_real_settings_and_all_are_documented(keys):
    """A column of keys has its table for a heading, or else is `Key` beside `Default`, for the page's last table."""
    named = set()
    for page in PAGES:
        for table in (dict(columns(node)) for node in nodes(tree(page), "table")):
            for heading, names in table.items():
                if found := TABLE.fullmatch(heading):
                    named |= {(found[1], name) for name in names}
                elif heading == "Key" and "Default" in table:
                    named |= {(TABLE.findall((ROOT / page).read_text("utf-8"))[-1], name) for name in names}
    real = {(table, key) for table in keys for key in keys[table]}
    assert {table for table, _ in named} >= {"", "guard", "agents", "invariants"}
    assert named - real == set()
    mentioned = set(re.findall(r"[\w-]+", "\n".join(text for page in PAGES for text in code_in(page))))
    assert {(table, key) for table, key in real if key.rpartition(".")[2] not in mentioned} == set()
    assert set(keys) == set(TABLE.findall("\n".join(spans(tree("docs/settings.md")))))


def test_the_list_of_what_is_for_people_only_is_whole(kernel, flags):
    tables = (dict(columns(table)) for table in nodes(tree("docs/mcp.md"), "table"))
    [listed] = [table["Command"] for table in tables if "Would let an agent" in table]
    commands = {f"invar {name}" for name, operation in kernel.operations.items() if operation.people_only}
    assert set(listed) & set(flags) == commands


def test_every_key_of_the_report_is_documented(kernel):
    keys = {name for thing, name in surface.plugged_in(kernel) if thing == "json report"}
    public = {key.rpartition(".")[2] for key in keys if not key.startswith("shard.pieces.")}
    assert "is_blocked" in public
    assert public - set(spans(tree("docs/results.md"))) == set()


def sections(page, level):
    """The nodes under each heading of that level, by the code spans in the heading."""
    found, current = {}, []
    for node in tree(page).children:
        if node.type == "heading" and node.tag <= level:
            current = found.setdefault(tuple(spans(node)), []) if node.tag == level else []
        else:
            current.append(node)
    return found


def test_the_public_names_are_those_that_the_manual_shows():
    exported = defaultdict(set)
    for thing, name in surface.exports():
        if thing.startswith("module "):
            exported[thing.removeprefix("module ")].add(name)
    documented = sections("docs/api.md", "h2")
    assert {module for modules in documented for module in modules} == set(exported), "each has a heading in api.md"
    for modules, body in documented.items():
        targets = (link.attrs["href"].partition("#")[0] for node in body for link in nodes(node, "link"))
        pages = {posixpath.normpath(f"docs/{target}") for target in targets if target}
        code = [*(span for node in body for span in spans(node)), *(text for page in pages for text in code_in(page))]
        public = set().union(*(exported[module] for module in modules))
        hidden = public - set(re.findall(r"\w+", "\n".join(code)))
        assert hidden == set(), f"show these under {modules[0]} in docs/api.md, or take them out of __all__"
        tables = (list(columns(table)) for node in body for table in nodes(node, "table"))
        listed = {re.match(r"\w*", span)[0] for table in tables for span in table[0][1]} - {""}
        assert listed - public == set(), f"docs/api.md lists these under {modules[0]}, which does not export them"


def test_every_hook_has_a_section_and_an_example(kernel):
    hooks = set(kernel.registry.hook_names)
    assert {hook for heading in sections("docs/hooks.md", "h3") for hook in heading} == hooks
    examples = "\n".join(block.text for page in PAGES for block in blocks(page))
    assert hooks - set(re.findall(r"@hookimpl\ndef (\w+)", examples)) == set()
