"""Shows Invar's modules, in every process, the system that SIMULATED_PLATFORM names. Libraries see the real one."""

import builtins
import os
import shutil
import signal
import sys

_PLATFORM = os.environ["SIMULATED_PLATFORM"]
_LACKING = {"darwin": "sched_getaffinity F_SETSIG"}
_LACKING["win32"] = f"""{_LACKING["darwin"]} fcntl resource pwd grp termios
    fork register_at_fork killpg setsid setpgid getpgid getuid geteuid mkfifo mknod fchmod chown WNOHANG O_ASYNC O_NONBLOCK
    O_NOFOLLOW O_DIRECTORY alarm setitimer getitimer pthread_sigmask ITIMER_REAL SIG_BLOCK SIG_UNBLOCK SIG_SETMASK
    SIGALRM SIGKILL SIGXFSZ SIGHUP SIGPIPE SIGQUIT SIGCHLD"""
_lacking = set(_LACKING[_PLATFORM].split())
if _PLATFORM == "win32":  # it has no `dir_fd`
    shutil._use_fd_functions, shutil._rmtree_impl = False, shutil._rmtree_unsafe


def _view(module, **changed):
    class View:
        def __getattr__(self, name):
            if name in _lacking:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return changed[name] if name in changed else getattr(module, name)

        def __setattr__(self, name, value):
            setattr(module, name, value)

    return View()


_views = {
    "os": _view(os, name="nt" if _PLATFORM == "win32" else "posix"),
    "signal": _view(signal),
    "sys": _view(sys, platform=_PLATFORM),
}
_real_import = builtins.__import__


def _import(name, globals=None, locals=None, fromlist=(), level=0):
    if not level and str((globals or {}).get("__name__")).startswith("invar_"):
        if name in _lacking:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if name in _views:
            return _views[name]
    return _real_import(name, globals, locals, fromlist, level)


builtins.__import__ = _import
