from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from markdown_it import MarkdownIt

from invar_core import InvarError, OperationError, UsageError

TREE = "# A\n\nold\n\n## B\nb\n# C\nc"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("replace", {"section": "a", "content": "new"}, "# A\n\nnew\n\n## B\nb\n# C\nc"),
        ("replace", {"section": "a", "content": "# A\nnew\r\n"}, "# A\n\nnew\n\n## B\nb\n# C\nc"),
        ("replace", {"section": "a", "content": ""}, "# A\n\n## B\nb\n# C\nc"),
        ("replace", {"section": "a", "content": "# Z", "keep_heading": False}, "# Z\n\n## B\nb\n# C\nc"),
        ("replace", {"section": "c", "content": "x\ny\n"}, "# A\n\nold\n\n## B\nb\n# C\nx\ny"),
        ("insert", {"anchor": "a", "content": "# N", "position": "before"}, "# N\n" + TREE),
        ("insert", {"anchor": "a", "content": "## N", "position": "first_child"}, TREE.replace("## B", "## N\n## B")),
        ("insert", {"anchor": "a", "content": "## N", "position": "last_child"}, TREE.replace("# C", "## N\n# C")),
        ("insert", {"anchor": "a", "content": "N\n="}, TREE.replace("# C", "\nN\n=\n# C")),
        ("insert", {"anchor": "c", "content": "# N\n"}, TREE + "\n# N"),
        ("delete", {"section": "a"}, "# C\nc"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_edits_keep_the_bom_and_the_endings(page, tool, arguments, expected, ending):
    page.holding("\ufeff" + TREE.replace("\n", ending)).call(tool, **arguments)
    assert page.text == "\ufeff" + expected.replace("\n", ending)


@pytest.mark.parametrize("content", ["text", "- item", "> quote", "<div>", "a | b\n-|-"])
def test_a_following_setext_heading_survives(page, content):
    page.holding("# A\nB\n---\n").call("replace", section="a", content=content)
    assert page.text == f"# A\n{content}\n\nB\n---\n"


def test_deleting_does_not_join_the_neighbours(page):
    page.holding("# A\na\n## B\n\nC\n-\n").call("delete", section="b")
    assert page.text == "# A\na\n\nC\n-\n"


@pytest.mark.parametrize(
    ("text", "content", "cause"),
    [
        ("# A\n# B\n```\nx\n```\n", "```py\nx", "code fence open"),
        ("# A\n# B\n", "<!-- x", "HTML block open"),
        ("# A\n```\nx\n", "# B", "code fence at line 2"),
        ("# A\n  # B\n", "- x", "part of a list"),
        ("---\n# A\n", "---", "line 1"),
        ("# A\n", "\ud800", "surrogate"),
        ("# A\n", " \n", "no text"),
    ],
)
def test_an_edit_that_would_do_damage_is_refused(page, text, content, cause):
    with pytest.raises((OperationError, UsageError), match=cause):
        page.holding(text).call("insert", anchor="a", content=content)
    assert page.text == text


def test_the_mode_and_a_symlink_stay(page):
    page.holding(TREE).path.chmod(0o640)
    (link := page.path.with_name("link.md")).symlink_to("page.md")
    page.call("delete", file="link.md", section="a")
    assert (page.text, page.path.stat().st_mode & 0o777, link.is_symlink()) == ("# C\nc", 0o640, True)


def test_a_failed_write_leaves_the_file_whole(page, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(InvarError, match="No space"):
        page.holding(TREE).call("delete", section="a")
    assert (page.text, list(page.path.parent.iterdir())) == (TREE, [page.path])


NEAR = "# Changes\n## Uninstall\n## 2.0.10\n## 11.1\n## C++\n## .NET\n## Install: Linux\n"


@pytest.mark.parametrize(
    "address", ["Install", "inst", "2.0.1", "111", "1.11", "C", "c", "C#", "changes/C", "## C", "NET"]
)
@pytest.mark.parametrize(("tool", "key"), [("delete", "section"), ("replace", "section"), ("insert", "anchor")])
def test_an_edit_takes_no_near_title(page, tool, key, address):
    with pytest.raises(OperationError) as refused:
        page.holding(NEAR).call(tool, **{key: address}, **({} if tool == "delete" else {"content": "new"}))
    assert (refused.value.code, page.text) == ("section_not_found", NEAR)
    assert address != "Install" or "changes/uninstall" in refused.value.next_step


@pytest.mark.parametrize("address", ["C++", "## c++", "changes/c", "@5"])
def test_a_title_with_punctuation_can_be_edited(page, address):
    page.holding(NEAR).call("delete", section=address)
    assert page.text == NEAR.replace("## C++\n", "")


def test_parallel_edits_all_arrive(page):
    page.holding("# A\n").call("toc")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: page.call("insert", anchor="@1", content=f"## {n}"), range(8)))
    assert sorted(page.listed("title")) == [*"01234567", "A"]


HEADINGS = ["# A", "## A", "### 安装", "Two\n---", "One\n===", " ## é"]
BODIES = ["", "", "text  ", "- item", "> # no", "```\n# no\n```", "    # no", "<div>", "***", "a\fb\u2028c"]


def titles(text):
    tokens = MarkdownIt().parse(text.removeprefix("\ufeff"))
    return [tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open" and not each.level]


def test_every_byte_outside_the_section_stays(page):
    random, edited = Random(4), 0
    for _ in range(600):
        endings = random.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
        rows = "\n".join(["# Top", *random.choices(HEADINGS + BODIES, k=random.randint(0, 12))]).split("\n")
        body = "".join(row + random.choice(endings) for row in rows)
        body = body.rstrip("\r\n") if random.random() < 0.4 else body
        bom = random.choice(["", "\ufeff"])
        lines = [line.decode() for line in body.encode().splitlines(keepends=True)]
        found = page.holding(bom + body).call("find", pattern="*")["matches"]
        index = random.randrange(len(found))
        chosen, later = found[index], found[index + 1 :]
        start, own_end = chosen["line_start"] - 1, chosen["line_end"]
        end = next((each["line_start"] - 1 for each in later if each["level"] <= chosen["level"]), len(lines))
        content = "\n".join([*random.choices([*BODIES, "# New", "New\n-", "~~~"], k=random.randint(0, 3)), "new"])
        address = random.choice([chosen["path"], f"@{start + 1}"])
        places = {"before": start, "first_child": own_end, "after": end, "last_child": end}
        position, keep = random.choice(list(places)), random.random() < 0.5
        tool, arguments, (low, high) = random.choice(
            [
                ("delete", {"section": address}, (start, end)),
                ("replace", {"section": address, "content": content, "keep_heading": keep}, (start + keep, own_end)),
                ("insert", {"anchor": address, "content": content, "position": position}, [places[position]] * 2),
            ]
        )
        try:
            page.call(tool, **arguments)
        except OperationError as error:
            assert (error.code, page.text) == ("unsafe_edit", bom + body)
            continue
        edited += 1
        head, tail, text = bom + "".join(lines[:low]), "".join(lines[high:]), page.text
        assert text == head + (middle := text[len(head) : len(text) - len(tail)]) + tail
        if tool != "delete":
            assert content.strip("\n") in middle.replace("\r\n", "\n").replace("\r", "\n")
            assert text.endswith(("\r", "\n")) == body.endswith(("\r", "\n"))
        if len(endings) == 1 and endings[0] in body:
            assert not {"\r", "\n"} & set(middle.replace(endings[0], ""))
        above = [each["title"] for each in found if each["line_start"] <= low]
        below = [each["title"] for each in found if each["line_start"] > high]
        now = [title.replace("\n", " ").split() for title in titles(text)]
        assert now == [title.split() for title in (*above, *([] if tool == "delete" else titles(content)), *below)]
    assert edited > 500
