import os

import pytest

from invar_core import Outcome, Status, UsageError
from invar_python.static import check_rules
from invar_python.static.files.paths import matches


def empty(*paths):
    return dict.fromkeys(paths, "")


def test_skips_what_is_not_the_projects_source(sandbox, selected):
    sandbox.commit()
    files = empty("a.py", ".hidden/b.py", "env/pyvenv.cfg", "env/lib/c.py", "node_modules/d.py", "app/_vendor/e.py")
    files |= empty("generated/f.py", "app/g_pb2.py", "tests/test_a.py", "build/lib/a.py", "app/h.py")
    assert selected(files | {".gitignore": "generated/\n*_pb2.py\n"}) == ["a.py", "app/h.py"]


def test_a_project_that_its_checkout_ignores_is_still_checked(sandbox, selected):
    sandbox.write({".gitignore": "scratch/\n"}).commit()
    assert selected(empty("scratch/x/a.py"), root="scratch/x") == ["a.py"]
    assert selected(root="scratch/x", changed=True) == ["a.py"]
    assert selected(root="scratch") == ["x/a.py"]


def test_exclude_paths_replaces_the_default(selected):
    files = empty("tests/test_a.py", "old/a.py", "app/old/b.py", "app/c_pb2.py", "app/older.py")
    settings = {"invar.toml": "[guard]\nexclude_paths = ['old', '*_pb2.py']"}
    assert selected(files | settings) == ["app/older.py", "tests/test_a.py"]
    assert selected(None, "old") == ["old/a.py"]


def test_a_given_path_is_checked_though_excluded(selected):
    files = empty("a.py", "tests/unit/test_a.py", "tests/unit/tests/b.py", ".tools/c.py")
    assert selected(files, "tests", ".tools/c.py") == [".tools/c.py", "tests/unit/test_a.py", "tests/unit/tests/b.py"]


@pytest.mark.parametrize("folder", ["build", "scripts", "templates", "test", "tests", "vendor", ".tools"])
def test_a_folder_of_code_that_is_left_out_is_named(scan, folder):
    no_code = empty("dist/b.whl", ".venv/pyvenv.cfg", ".venv/bin/d.py", ".git/hooks/e.py", "c.py")
    [note] = check_rules(scan(no_code | empty(f"{folder}/deep/a.py"))).notes
    assert note == f"Left out by default: {folder}/. To check a folder, name it: `invar guard {folder}`."
    assert not check_rules(scan(None, folder)).notes


def test_an_excluded_folder_is_named(scan):
    files = empty("old/a.py", "app/old/b.py", "c.py") | {"invar.toml": "[guard]\nexclude_paths = ['old']"}
    [note] = check_rules(scan(files)).notes
    assert note.startswith("Left out by exclude_paths: app/old/, old/.")


def test_a_default_exclude_inside_a_package_or_zone_is_code(selected):
    files = empty("app/__init__.py", "app/build/a.py", "core/templates/b.py")
    assert selected(files) == sorted(files)


def test_links_end_and_count_once(sandbox, scan, selected):
    sandbox.write(empty("project/app/a.py", "outside/b.py"))
    links = {"project/app/loop": "project", "project/alias": "project/app", "project/shared": "outside"}
    for link, target in (links | {"outside/again": "outside", "project/knot": "project/knot"}).items():
        (sandbox.root / link).symlink_to(sandbox.root / target)
    assert selected(root="project") == ["app/a.py", "shared/b.py"]
    assert list(scan(root="project", confined=True).gaps) == ["shared"]


def test_an_unreadable_folder_is_unchecked(scan, monkeypatch):
    real = os.scandir

    def scandir(path):  # permissions do not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    report = check_rules(scan(empty("a.py", "locked/b.py")))
    assert [(check.subject, check.outcome) for check in report.checks] == [("locked", Outcome.UNCHECKED)]


def test_a_broken_link_and_a_pipe_are_unchecked(sandbox, scan):
    (sandbox.root / "a.py").symlink_to("nowhere")
    os.mkfifo(sandbox.root / "b.py")
    assert [check.subject for check in check_rules(scan()).checks] == ["a.py", "b.py"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        pytest.param(b"x = 1\ndef f(:\n", "a.py:2", id="syntax"),
        pytest.param(b"x = '\xe9'\n", "UTF-8", id="latin-1"),
        pytest.param("x = 1\n".encode("utf-16"), "UTF-8", id="utf-16"),
        pytest.param(b"# coding: klingon\n", "klingon", id="coding"),
        pytest.param(b"x = " + b"1 + " * 1500 + b"1", "nested", id="deep"),
        pytest.param(b"x = " + b"-" * 50_000 + b"1", "nested", id="too deep to parse"),
        pytest.param(b"#" * (4 * 2**20 + 1), "4 MiB", id="large"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_unchecked(scan, source, words):
    for _ in ("cold", "warm"):
        report = check_rules(scan({"a.py": source, "b.py": ""}))
        [check] = report.checks
        assert (report.status, check.subject, check.kind) == (Status.INCOMPLETE, "a.py", "rules")
        assert words in check.detail


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("#", "# coding: latin-1").encode("latin-1"),
        lambda text: text.replace("#", "# \f\u2028").encode(),
    ],
)
@pytest.mark.zoned
def test_files_read_as_python_reads_them(scan, save):
    [issue] = check_rules(scan({"core/a.py": save("#\n\nx = 'é', print(1)\n")})).issues
    assert (issue.code, issue.location.line, issue.location.column) == ("impure_call", 3, 10)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *(
            (each, True)
            for each in ("src", "app", "./src/app/", "src\\app", "**/app/**", "src/**/*.py", "[a-c].py", ".")
        ),
        *((each, False) for each in ("ap", "app/a.py", "src/*.py", "[!a].py", "**/core/**", "./app", "[", "")),
    ],
)
def test_patterns(pattern, expected):
    assert matches("src/app/a.py", pattern) is expected


class TestChanged:
    FILES = (
        ("app/__init__.py", ""),
        ("app/a.py", "A = 1\n"),
        ("app/b.py", "def f():\n    from .a import A\n"),
        ("app/c.py", "import app.b\n"),
        ("app/d é.py", ""),
        ("pyproject.toml", ""),
    )

    @pytest.fixture(params=[".", "services/api"])
    def root(self, request, sandbox):
        sandbox.write({f"{request.param}/{name}": text for name, text in self.FILES}).commit()
        return request.param

    def test_clean(self, root, selected):
        assert selected(root=root, changed=True) == []

    @pytest.mark.parametrize("is_staged", [False, True])
    def test_an_edit_selects_its_importers(self, root, sandbox, selected, is_staged):
        sandbox.write({f"{root}/app/a.py": "A = 2\n", f"{root}/new/é.py": ""})
        if is_staged:
            sandbox.git("add", ".")
        assert selected(root=root, changed=True) == ["app/a.py", "app/b.py", "app/c.py", "new/é.py"]
        assert selected(None, "new", root=root, changed=True) == ["new/é.py"]

    def test_deleted(self, root, sandbox, selected):
        (sandbox.root / root / "app/a.py").unlink()
        assert selected(root=root, changed=True) == ["app/b.py", "app/c.py"]

    def test_renamed(self, root, sandbox, selected):
        sandbox.git("mv", f"{root}/app/a.py", f"{root}/app/z.py")
        assert selected(root=root, changed=True) == ["app/b.py", "app/c.py", "app/z.py"]

    @pytest.mark.parametrize("name", ["pyproject.toml", "invar.toml"])
    def test_settings_select_everything(self, root, selected, name):
        assert len(selected({f"{root}/{name}": "# edited"}, root=root, changed=True)) == 5

    def test_before_the_first_commit(self, sandbox, selected):
        sandbox.write(empty("a.py", "b.py")).git("init")
        sandbox.git("add", "a.py")
        assert selected(changed=True) == ["a.py", "b.py"]

    def test_outside_git(self, scan):
        with pytest.raises(UsageError, match="not in a git repository"):
            scan(empty("a.py"), changed=True)
