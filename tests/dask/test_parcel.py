import io
import os
import random
from zipfile import ZipFile

import pytest
from attrs import evolve

from invar_core import Context, Kernel, UsageError
from invar_dask.installation import Installation
from invar_dask.parcel import pack, unpack
from invar_dask.settings import Settings
from projects import Sandbox


def packed(sandbox, **settings):
    return pack(Context(kernel=Kernel(sandbox.root), base=sandbox.root), Settings(**settings))


def test_what_is_private_or_ignored_stays_unless_it_is_included(tmp_path):
    sent = [".gitignore", "app/secrets.py", "app/données.csv", "app.db", "app.db-wal", "inner/.gitignore", "inner/a.py"]
    held_back = [".env", "app/.ENV.local", "tls/server.pem", ".aws/config", "out/a/big.bin", "run.log", "inner/b.tmp"]
    never = ["env/pyvenv.cfg", "env/lib.py", "app/__pycache__/a.pyc", ".invar/cache/guard/entry", "../outside.txt"]
    project = Sandbox(tmp_path / "project").write(dict.fromkeys([*sent, *held_back, *never, "../outside.py"], "x"))
    project.write({".gitignore": "out/\n*.log\n*-wal\n", "inner/.gitignore": "*.tmp\n"}).git("init")
    Sandbox(project.root / "inner").git("init")
    links = {"settings": ".env", "log": "run.log", "loop": ".", "broken": "nowhere", "far": "../outside.txt"}
    for name, target in {**links, "linked.py": "../outside.py"}.items():
        (project.root / name).symlink_to(target)
    os.mkfifo(project.root / "pipe")
    assert set(packed(project).files) == {*sent, "linked.py"}
    chosen = packed(project, include=("out/a/*.bin", "./tls/"), exclude=("app", "*.db*", "inner"))
    assert set(chosen.files) == {".gitignore", "linked.py", "out/a/big.bin", "tls/server.pem"}


def test_a_copy_equals_the_project_and_the_key_follows_the_content(tmp_path):
    chance = random.Random(0)
    names = ["/".join([*chance.choices(["a", "b c", "é"], k=chance.randint(0, 3)), f"{n}.dat"]) for n in range(40)]
    files = {name: chance.randbytes(chance.randint(0, 99)) for name in names}
    project = Sandbox(tmp_path / "project").write(files)
    (project.root / names[0]).chmod(0o755)
    (project.root / "empty").mkdir()
    parcel = packed(project)
    unpack(parcel.archive, copy := tmp_path / "copy")
    assert {path.relative_to(copy).as_posix(): path.read_bytes() for path in copy.rglob("*.dat")} == files
    assert (copy / "empty").is_dir() and [name for name in names if os.access(copy / name, os.X_OK)] == names[:1]
    assert packed(Sandbox(copy)).key == parcel.key != packed(project.write({names[1]: b"new"})).key


def test_unpacking_stays_inside_its_folder(tmp_path):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("../up", str(tmp_path / "absolute")):
            archive.writestr(name, "x")
    unpack(buffer.getvalue(), tmp_path / "copy")
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


def test_a_project_over_the_limit_is_refused_and_its_largest_file_named(sandbox):
    with pytest.raises(UsageError, match=r"over the 1 MB.*model\.bin"):
        packed(sandbox.write({"a.py": "", "model.bin": bytes(2**20 + 1)}), max_megabytes=1)


@pytest.mark.parametrize(
    ("change", "refusals"),
    [
        ({}, [False, False]),
        ({"system": "darwin arm64"}, [False, False]),
        ({"packages": {}}, [False, False]),
        ({"packages": {"numpy": "1.0"}}, [True, False]),
        ({"python": "CPython 3.11.9"}, [True, False]),
        ({"python": "CPython 3.12.7"}, [True, True]),
        ({"invar": {"invar_core": "b"}}, [True, True]),
        ({"invar": {}}, [True, True]),
    ],
)
def test_a_worker_that_differs_is_refused_or_kept_out_of_the_cache(change, refusals):
    ours = Installation(python="CPython 3.11.7", system="linux", packages={"numpy": "2.0"}, invar={"invar_core": "a"})
    theirs = evolve(ours, **change)
    assert [bool(ours.obstacle(theirs, allow_other_versions=each)) for each in (False, True)] == refusals
    assert all(refusals) or bool(ours.difference(theirs)) == bool(change)
