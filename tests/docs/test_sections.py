import unicodedata

import pytest

from invar_core import OperationError, UsageError

GUIDE = "# Guide\n## Install\n### Linux\n## Installer tips\n## Use\n### Linux\n## Notes\na\n## Notes\nb\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("One\n===\nTwo\nlines\n---\n### Three ###\n#no", ["One", "Two lines", "Three"]),
        ("````\n```\n# no\n````\n~~~\n# no\n~~~\n# A\n```\n# no", ["A"]),
        ("    # no\n\n\t# no\n\n   # A", ["A"]),
        ("<!--\n\n# no\n-->\n<div>\n# no\n</div>\n\n# A", ["A"]),
        ("> # no\n\n- # no\n- x\n\n  ## no\n\n# A", ["A"]),
        ("\ufeff---\n# no\nk: |\n  ---\n  # no\nx: 1\n---\n# A", ["A"]),
        ("+++\n# no\n+++\n# A", ["A"]),
        ("---\n# A\n", ["A"]),
        ("a | b\n--|--\n1 | 2\n---\n# A", ["A"]),
        ("x\f# no\u2028# no\n# A", ["A"]),
        ("", []),
    ],
)
def test_what_counts_as_a_heading(page, text, titles, ending):
    assert page.holding(text.replace("\n", ending)).listed("title") == titles


def test_paths_are_distinct_in_any_script(page):
    titles = [
        "安装",
        "हिन्दी",
        "Привет, мир!",
        "🚀",
        "???",
        "[`Link`](x.md) _it_",
        "A",
        "a",
        "A 1",
        "Café",
        "Cafe\u0301",
    ]
    paths = page.holding("".join(f"# {title}\n" for title in titles)).listed("path")
    assert paths == ["安装", "हिन्दी", "привет-мир", "🚀", "section", "link-it", "a-2", "a-3", "a-1", "café-1", "café-2"]
    assert [page.call("read", section=path)["content"] for path in paths] == [f"# {title}\n" for title in titles]


@pytest.mark.parametrize("written", ["NFC", "NFD", "NFKC", "NFKD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_normal_form_and_case_do_not_matter(page, written, typed):
    page.holding(unicodedata.normalize(written, "# Été 한국어\n"))
    address = unicodedata.normalize(typed, "ÉTÉ 한국")
    assert page.call("read", section=address)["path"] == "été-한국어"
    assert len(page.call("find", pattern=f"{address}?")["matches"]) == 1


@pytest.mark.parametrize(
    ("address", "path"),
    [
        ("guide/install/linux", "guide/install/linux"),
        ("Guide/Installer Tips", "guide/installer-tips"),
        ("use/linux", "guide/use/linux"),
        ("install", "guide/install"),
        ("#0/#2/#0", "guide/use/linux"),
        ("@9", "guide/notes-2"),
        ("notes-2", "guide/notes-2"),
        ("## Install", "guide/install"),
    ],
)
def test_address_forms(page, address, path):
    excerpt = page.holding(GUIDE).call("read", section=address)
    assert excerpt["path"] == path
    assert page.call("delete", section=address)["deleted_content"] == excerpt["content"]


def test_part_of_a_title_will_do_for_reading(page):
    assert page.holding(GUIDE).call("read", section="tips")["path"] == "guide/installer-tips"


@pytest.mark.parametrize(
    ("address", "first", "second"),
    [
        ("inst", "guide/install", "guide/installer-tips"),
        ("linux", "guide/install/linux", "guide/use/linux"),
        ("guide/notes", "guide/notes-1", "guide/notes-2"),
    ],
)
def test_an_ambiguous_address_is_read_but_not_edited(page, address, first, second, capsys):
    assert page.holding(GUIDE).call("read", section=address)["path"] == first
    assert second in capsys.readouterr().err
    for tool, arguments in {
        "delete": {"section": address},
        "replace": {"section": address, "content": "x"},
        "insert": {"anchor": address, "content": "x"},
    }.items():
        with pytest.raises(OperationError, match=f"{first} .*{second} "):
            page.call(tool, **arguments)
    assert page.text == GUIDE


@pytest.mark.parametrize(
    ("address", "advice"), [("instal1", "'install'"), ("@8", "guide/notes-1"), ("#0/#9", "guide"), ("", "guide")]
)
def test_a_missing_section_names_the_nearest(page, address, advice):
    with pytest.raises(OperationError) as raised:
        page.holding(GUIDE).call("delete", section=address)
    assert advice in raised.value.next_step


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">" * 100 + " x", "deeper than"),
        ("- " * 100 + "x\n# A", "deeper than"),
        ("\n" * 200_001, "200,000 lines"),
        ("x" * (8 * 2**20 + 1), "8 MiB"),
        ("> # a\nb\n" * 1000, "blank line"),
        ("#\0 \0A\0", "UTF-16"),
    ],
    ids=["quotes", "lists", "lines", "bytes", "look-ahead", "utf-16"],
)
def test_limits(page, text, cause):
    with pytest.raises(UsageError, match=cause):
        page.holding(text).call("toc")
