import errno
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from invar_core import Cache, InvarError, code_fingerprint, digest, environment_fingerprint, write_atomically

FORMAT_1 = b"invar-cache-1 cc27063f3f1c14ddc74121aacd9fb52d 44366dd8f033d54c939e10254efb4abe\n[1,2]"


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def cache(tmp_path, warnings):
    return Cache(tmp_path / "cache", warnings.append)


def test_a_slot_keeps_its_newest_entry(cache, warnings):
    cache.put("slot", "old", 1)
    cache.put("slot", "new", [1, 2])
    assert (cache.get("slot", "old"), cache.get("slot", "new"), cache.get("other"), warnings) == (
        None,
        [1, 2],
        None,
        [],
    )
    assert (cache.folder / digest("slot")).read_bytes() == FORMAT_1
    assert (cache.folder / ".gitignore").read_text() == "*\n"


def test_no_damaged_entry_is_believed(cache, warnings):
    cache.prepare()
    for place in range(len(FORMAT_1)):
        flipped = FORMAT_1[:place] + bytes([FORMAT_1[place] ^ 1]) + FORMAT_1[place + 1 :]
        for damaged in (FORMAT_1[:place], flipped):
            (cache.folder / digest("slot")).write_bytes(damaged)
            assert cache.get("slot", "new") is None
    assert "damaged" in warnings[0]


def test_a_cache_that_cannot_be_written_warns(cache, warnings):
    cache.folder.write_text("")
    cache.put("slot", "key", 1)
    assert cache.get("slot", "key") is None and "cannot be written" in warnings[0]


def test_overlapping_runs_never_see_half_an_entry(cache, warnings):
    def run(number):
        own = Cache(cache.folder, warnings.append)
        for _ in range(30):
            own.put("slot", "key", [number] * 20_000)
            assert len(set(own.get("slot", "key"))) == 1

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(run, range(4)))
    assert not warnings and len(list(cache.folder.iterdir())) == 2


def test_a_write_that_runs_out_of_room_loses_nothing(tmp_path):
    file = tmp_path / "notes"
    file.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InvarError) as raised:
            write_atomically(file, "new" * 10_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.strerror(errno.EFBIG) in raised.value.message
    assert (file.read_text(), list(tmp_path.iterdir())) == ("old", [file])


def test_a_write_keeps_links_and_permissions(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    write_atomically(link, "new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_fingerprints_follow_code_and_packages(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    file = tmp_path / "plugin.py"
    file.write_text("a = 1")
    code, environment = code_fingerprint(f"{file}:run"), environment_fingerprint()
    file.write_text("a = 2")
    assert code != code_fingerprint(f"{file}:run") and environment == environment_fingerprint()
    (tmp_path / "library-2.dist-info").mkdir()
    assert environment != environment_fingerprint()
