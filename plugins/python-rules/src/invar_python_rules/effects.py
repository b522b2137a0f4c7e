"""What is known of names outside the project: which are impure, which do I/O, and which are sure to do neither."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
_IMPURE = {
    *("builtins.open", "builtins.print", "builtins.input", "builtins.breakpoint", "io.open", "codecs.open"),
    *("datetime.datetime.now", "datetime.datetime.utcnow", "datetime.datetime.today", "datetime.date.today"),
    *(f"time.{clock}{unit}" for clock in _CLOCKS for unit in ("", "_ns")),
    *("time.sleep", "os.environ", "os.getenv", "os.putenv", "os.urandom", "uuid.uuid1", "uuid.uuid4"),
    *(f"secrets.{name}" for name in ("choice", "randbelow", "randbits", "token_bytes", "token_hex", "token_urlsafe")),
}
_IMPURE_WITHOUT_ARGUMENTS = {"random.Random", "time.localtime", "time.gmtime", "time.ctime", "time.asctime"}

_FILES = "open stat mkdir rmdir unlink rename chmod walk exists"
_HTTP = "get post put patch delete head options request stream send"
_IO = {
    "os": f"{_FILES} listdir scandir makedirs remove replace system popen getcwd chdir read write isfile isdir getsize",
    "pathlib": f"{_FILES} read_text read_bytes write_text write_bytes iterdir glob rglob is_file is_dir touch cwd",
    "shutil": "copy copy2 copyfile copytree move rmtree which",
    "subprocess": "run call check_call check_output Popen getoutput",
    "socket": "socket create_connection gethostname gethostbyname getfqdn getaddrinfo",
    "sys": "write read readline flush",
    "tempfile": "mkstemp mkdtemp TemporaryFile NamedTemporaryFile TemporaryDirectory",
    "urllib": "urlopen urlretrieve",
    "sqlite3": "connect execute executemany commit",
    "smtplib": "SMTP SMTP_SSL",
    "requests": _HTTP,
    "httpx": _HTTP,
}
_PURE_MODULES = "builtins math re operator itertools functools collections decimal fractions string textwrap statistics"
_PURE = {*_PURE_MODULES.split(), "typing", "dataclasses", "enum", "datetime", "returns", "base64", "invar_runtime"}
_OPEN_ENDED = {"getattr", "setattr", "delattr", "next", "iter", "eval", "exec", "__import__", "exit", "globals"}
# Without the words that clients, paths and stores share with plain values, such as get, update and replace.
PURE_METHODS = {*dir(str), "append", "extend", "items", "keys", "values", "sort"} - {"replace", "find", "count", "join"}


def is_impure(name: str, *, has_arguments: bool) -> bool:
    if name in _IMPURE_WITHOUT_ARGUMENTS:
        return not has_arguments
    # In `uuid4().hex.upper()`, only the inner call counts.
    return name in _IMPURE or (name.startswith(("random.", "os.environ.")) and "()" not in name)


def is_io(name: str) -> bool:
    """Whether a call is sure to reach files, processes or the network."""
    library = name.partition(".")[0]
    is_on_result = name.count("()") > 1 or ("()." in name and not name.split("()")[0].rpartition(".")[2].istitle())
    return not is_on_result and name.rpartition(".")[2] in _IO.get(library, "").split()


def is_surely_pure(name: str) -> bool:
    is_known = name.partition(".")[0] in _PURE or name in ("json.loads", "json.dumps")
    return is_known and name.rpartition(".")[2] not in _OPEN_ENDED and not is_impure(name, has_arguments=False)


def is_listed(name: str, listed: Iterable[str]) -> bool:
    """An entry is a dotted name or its last parts, a module, or a glob."""
    return any(
        fnmatchcase(f".{name}", f"*.{pattern}") or name.startswith(f"{pattern}.")
        for pattern in listed
        if "()" not in name
    )
