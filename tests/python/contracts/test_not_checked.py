"""What cannot be verified is reported as such, with the reason, and harms nobody."""

import socket

import pytest

MODULE = """
import logging, os, socket, subprocess, sys
from pathlib import Path

from invar_runtime import post, pre, raises, skip_property_test, strategy


@pre(lambda n: n > 5 and n < 3)
def impossible(n: int) -> int:
    return n

@pre(lambda n: hash(str(n)) == 12345)
def unreachable(n: int) -> int:
    return n

@pre(lambda amount: amount > 0)
def misnamed(n: int) -> int:
    return n

@post(lambda result: result > 0)
def unannotated(n):
    return n

@post(lambda result: result > 0)
def unbuildable(handler: logging.Handler) -> int:
    return 1

@raises(ValueError)
@post(lambda result: result > 0)
def always_raises(n: int) -> int:
    raise ValueError(n)

@strategy(n={"minimum": 1})
@post(lambda result: result > 0)
def misdirected(n: int) -> int:
    return n

def outer():
    @post(lambda result: result > 0)
    def inner(n: int) -> int:
        return n
    return inner

@post(lambda result: result > 0)
def writes(n: int) -> int:
    try:
        Path("written.txt").write_text("x")
    except BaseException:
        pass
    return 1

@post(lambda result: result > 0)
def removes(n: int) -> int:
    if n * 7 == 86415:
        os.remove("precious.txt")
    return 1

@post(lambda result: result > 0)
def starts_process(n: int) -> int:
    subprocess.run([sys.executable, "-c", "open('written.txt', 'w')"])
    return 1

@post(lambda result: result > 0)
def connects(n: int) -> int:
    socket.create_connection(("127.0.0.1", PORT)).close()
    return 1

@skip_property_test("needs a live server")
@post(lambda result: result > 0)
def skipped(n: int) -> int:
    return n

@post(lambda result: result >= 0)
def neighbour(n: int) -> int:
    print("noise on stdout")
    return abs(n)
"""
REASONS = {
    "impossible": "no valid input",
    "unreachable": "no valid input",
    "misnamed": "amount",
    "unannotated": "no annotation",
    "unbuildable": "Handler",
    "always_raises": "no postcondition was evaluated",
    "misdirected": "unknown key",
    "outer.<locals>.inner": "inside a function",
    "writes": "write a file",
    "removes": "change a file",
    "starts_process": "start a process",
    "connects": "open a socket",
}


def test_each_reason_is_named_and_no_effect_happens(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        sandbox.write({"rules.py": MODULE.replace("PORT", str(server.getsockname()[1])), "precious.txt": "keep"})
        checks = sandbox.invar("guard", "--json").checks("contract")
        with pytest.raises(BlockingIOError):
            server.accept()

    for name, reason in REASONS.items():
        check = checks[f"rules.py::{name}"]
        assert (name, check["outcome"]) == (name, "unchecked")
        assert reason in check["detail"]
    assert checks["rules.py::skipped"]["outcome"] == "skipped"
    assert checks["rules.py::neighbour"]["outcome"] == "held"
    assert (sandbox.root / "precious.txt").exists()
    assert not (sandbox.root / "written.txt").exists()
    assert not (sandbox.root / ".hypothesis").exists()


CONTRACT = """
from invar_runtime import post

@post(lambda result: result >= 0)
def size(n: int) -> int:
    return abs(n)
"""


def test_a_module_that_cannot_be_imported_stops_no_other(sandbox):
    tops = {
        "missing": ("import no_such_library", "no_such_library"),
        "raising": ("raise RuntimeError('boom')", "boom"),
        "exiting": ("import sys; sys.exit(0)", "sys.exit"),
        "dying": ("import os; os._exit(0)", "exited with code 0"),
        "looping": ("while True: pass", "timeout_import"),
    }
    files = {f"{name}.py": f"{line}\n{CONTRACT}" for name, (line, _) in tops.items()}
    settings = "[guard]\ntimeout_import = 1\n"
    ran = sandbox.write({**files, "fine.py": CONTRACT, "invar.toml": settings}).invar("guard", "--json")

    checks = ran.checks("contract")
    for name, (_, reason) in tops.items():
        assert checks[f"{name}.py::size"]["outcome"] == "unchecked"
        assert reason in checks[f"{name}.py::size"]["detail"]
    assert checks["fine.py::size"]["outcome"] == "held"
    assert ran.exit_code != 0


def test_a_module_named_like_a_loaded_one_is_the_one_checked(sandbox):
    buggy = CONTRACT.replace("abs(n)", "n")
    sandbox.write({"random.py": buggy, "json/__init__.py": "", "json/sizes.py": buggy})
    checks = sandbox.invar("guard", "--json").checks("contract")
    assert [check["outcome"] for check in checks.values()] == ["violated", "violated"]


def test_switching_checks_off_gives_no_pass(sandbox):
    sandbox.write({"sizes.py": CONTRACT.replace("abs(n)", "n")})
    assert sandbox.invar("guard", "--no-cache", INVAR_CHECK="0").exit_code == 1
    assert sandbox.invar("guard", "--no-cache", PYTHONOPTIMIZE="1").exit_code in (1, 3)


def test_code_that_switches_checks_off_and_a_generator_that_never_yields_are_unchecked(sandbox):
    silent = CONTRACT.replace("-> int", "").replace("return abs(n)", "yield from ()")
    sandbox.write({"off.py": f"import os\nos.environ['INVAR_CHECK'] = '0'\n{CONTRACT}", "silent.py": silent})
    checks = sandbox.invar("guard", "--json").checks("contract")
    assert [check["outcome"] for check in checks.values()] == ["unchecked", "unchecked"]
    assert "INVAR_CHECK" in checks["off.py::size"]["detail"]
    assert "no valid input made it yield" in checks["silent.py::size"]["detail"]


@pytest.mark.zoned
def test_the_shell_is_skipped_unless_the_settings_opt_in(sandbox):
    sandbox.write({"app/shell/sizes.py": CONTRACT.replace("abs(n)", "n")})
    assert sandbox.invar("guard", "--json").checks("contract")["app/shell/sizes.py::size"]["outcome"] == "skipped"
    sandbox.write({"invar.toml": "[guard]\nverify_shell = true\n"})
    assert sandbox.invar("guard", "--json").checks("contract")["app/shell/sizes.py::size"]["outcome"] == "violated"


def test_a_long_loop_over_a_range_is_slow_and_not_endless(sandbox):
    source = """
from invar_runtime import post

@post(lambda result: result >= -1)
def logarithm(power: int) -> int:
    value = 1
    for exponent in range(10**10):
        if value == power:
            return exponent
        value = value * 7 % 1009
    return -1
"""
    ran = sandbox.write({"keys.py": source}).invar("guard", "--json")
    check = ran.checks("contract")["keys.py::logarithm"]
    assert check["outcome"] == "unchecked"
    assert "slow, such as logarithm(0)" in check["detail"]
