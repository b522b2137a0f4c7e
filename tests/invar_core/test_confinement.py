import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from invar_core.confinement import AccessKind, supervise
from invar_core.confinement.seccomp import can_supervise
from invar_core.confinement.syscalls import SYSCALLS

pytestmark = pytest.mark.skipif(not can_supervise(), reason="it needs seccomp's notifications")

PROGRAM = """
import ctypes, json, os, socket, subprocess, sys
from invar_core.confinement import UNWATCHED, drop_privileges, supervise
from invar_core.confinement.inheritance import seal_descriptors

def policy(access):
    if access.kind in ("look", "read") and "secret" not in access.target:
        return True
    if access.target.startswith((os.path.abspath("free"), "/dev/null")):
        return True
    with open("log", "a") as log:
        print(access.kind, os.path.basename(access.target), file=log)
    return False

port, other = map(int, sys.argv[2:])
early, early_socket = os.open("kept", os.O_WRONLY), socket.create_connection(("127.0.0.1", port))
if os.getuid() == 0 and os.environ.get("AS_NOBODY"):
    import encodings.idna, fcntl
    os.setuid(65534)
    ctypes.CDLL(None).prctl(4, 1)
assert supervise(policy, sealed=seal_descriptors(keep=()))
drop_privileges()
seen = {}
for action in json.loads(sys.argv[1]):
    open("free/mark", "w").close()
    start = os.path.getsize("log")
    try:
        exec(action)
    except OSError:
        pass
    seen[action] = open("log").read()[start:].strip()
print(json.dumps(seen), flush=True)
os._exit(7)
"""
ACTIONS = {
    "open('kept', 'a')": "write kept",
    "ctypes.CDLL(None).fopen(b'kept', b'w')": "write kept",
    "subprocess.run('echo > kept', shell=True)": "write kept",
    "os.symlink('../kept', 'free/link'); open('free/link', 'w')": "write kept",
    "os.remove('free/link')": "",
    "os.link('kept', 'free/hard')": "write kept",
    "os.rename('kept', 'free/moved')": "write kept",
    "os.rename('free/mark', 'kept')": "write kept",
    "os.unlink('../kept', dir_fd=os.open('free', 0))": "write kept",
    "os.truncate('kept', 0)": "write kept",
    "os.chmod('kept', 0)": "write kept",
    "os.fchmod(os.open('kept', 0), 0)": "write kept",
    "os.utime('kept')": "write kept",
    "os.utime(os.open('kept', 0))": "write kept",
    "open(f'/proc/self/fd/{os.open(\"kept\", 0)}', 'w')": "write kept",
    "os.open(os.path.abspath('kept'), os.O_WRONLY, dir_fd=UNWATCHED)": "write kept",
    "os.write(early, b'x')": "write kept",
    "os.write(os.dup(early), b'x')": "",
    "os.mkdir('new')": "write new",
    "os.makedirs('.', exist_ok=True)": "",
    "open('secret')": "read secret",
    "os.stat('secret')": "look secret",
    "os.stat(os.path.abspath('secret'), dir_fd=UNWATCHED)": "",
    "socket.socket().connect(('127.0.0.1', port))": "connect 127.0.0.1",
    "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))": "connect 127.0.0.1",
    "socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'x'], [], 0, ('127.0.0.1', port))": "connect 127.0.0.1",
    "early_socket.send(b'x')": "connect a socket that was opened earlier",
    "socket.socket(socket.AF_UNIX).connect('server')": "connect server",
    "socket.socket(socket.AF_UNIX).bind('server')": "write server",
    "socket.socket().bind(('127.0.0.1', port))": "listen 127.0.0.1",
    "pair = socket.socketpair(); pair[0].sendmsg([b'x'])": "",
    "os.kill(other, 15)": "signal OTHER",
    "os.kill(other, 0)": "",
    "child = subprocess.Popen(['sleep', '9']); child.kill(); assert child.wait() == -9": "",
}


@pytest.mark.parametrize("as_nobody", ["", "1"])
def test_the_policy_hears_of_each_effect_and_stops_it(as_nobody):
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as server:
        folder = Path(name)
        (folder / "free").mkdir()
        (folder / "log").touch()
        (folder / "kept").write_text("precious")
        for path in (folder, *folder.iterdir()):
            path.chmod(0o777)
        before = (folder / "kept").stat()
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
            arguments = [json.dumps(list(ACTIONS)), str(server.getsockname()[1]), str(other.pid)]
            environment = os.environ | {"AS_NOBODY": as_nobody}
            done = subprocess.run(
                [sys.executable, "-c", PROGRAM, *arguments], cwd=folder, env=environment, capture_output=True, text=True
            )
            assert other.poll() is None
        assert done.returncode == 7, done.stderr
        assert json.loads(done.stdout.replace(f"signal {other.pid}", "signal OTHER")) == ACTIONS
        assert (folder / "kept").stat().st_ctime_ns == before.st_ctime_ns
        with server.accept()[0] as early:
            assert early.recv(1) == b""


def test_a_command_is_confined_from_preexec_fn(tmp_path, monkeypatch):
    monkeypatch.delattr("os.pidfd_open", raising=False)  # as in conda's builds of Python

    def confine():
        supervise(lambda access: not access.target.endswith("no"), {AccessKind.WRITE})

    done = subprocess.run("echo > yes; echo > no; kill -9 $$", shell=True, cwd=tmp_path, preexec_fn=confine)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (-9, ["yes"])


@pytest.mark.parametrize(("column", "header"), [(0, "*/asm/unistd_64.h"), (1, "asm-generic/unistd.h")])
def test_the_numbers_are_those_of_the_kernels_headers(column, header):
    if not (files := list(Path("/usr/include").glob(header))) or os.uname().machine != "x86_64":
        pytest.skip("the kernel's headers for x86-64 are not installed")
    text = files[0].read_text().replace("__NR3264_fstatat", "__NR_newfstatat")
    known = {name: int(number) for name, number in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", text)}
    ours = {call.name: call.numbers[column] for call in SYSCALLS if call.name in known}
    assert len(ours) > 30 and ours == {name: known[name] for name in ours}
