"""Finding out whether a folder's code has a pytest set-up. The guard's own process imports this, and not pytest."""

import os
import re
from pathlib import Path

from invar_python import Preparation, Project, pytest_settings

_CODE = re.compile(rb"(?m)^\s*[^#\s]")
# The fixtures in a folder of tests do not apply to the code beside it, but these reach the whole process.
_FAR_REACHING = re.compile(
    rb"doctest_namespace|sys\.(path|modules)\b|addsitedir|environ\b|load_dotenv|pytest_configure|pytest_sessionstart"
    rb"|(?m:^[\w.]+(\(|\.\w+ = ))"
)
# pytest-env and pytest-dotenv
_PLUGIN_SETTINGS = ("env", "env_files")


def find(project: Project, folder: str) -> Preparation | None:
    root = project.context.root
    settings = pytest_settings(root)
    roots = tuple(Path(os.path.relpath(root / path, root)).as_posix() for path in settings.get("pythonpath", ()))
    above = [place / "conftest.py" for place in (Path(folder), *Path(folder).parents)]
    patterns = [path for path in settings.get("testpaths", ()) if not Path(path).is_absolute()]
    beside = {
        file.relative_to(root) for pattern in (*patterns, "test*") for file in root.glob(f"{pattern}/conftest.py")
    }
    own = [file.as_posix() for file in above if _has(root / file, _CODE)]
    others = sorted(file.as_posix() for file in beside - set(above) if _has(root / file, _FAR_REACHING))
    if not (own or others or any(name in settings for name in _PLUGIN_SETTINGS) or _names_plugin(settings)):
        return Preparation(name="pytest's settings", roots=roots) if roots else None
    return Preparation(
        name=" and ".join([*own, *others]) or "pytest's settings",
        roots=roots,
        start="invar_tests_pytest.fixtures:start",
        data={
            "folder": folder,
            "others": others,
            "with_names": [file for file in others if b"doctest_namespace" in (root / file).read_bytes()],
        },
    )


def _has(file: Path, pattern: re.Pattern[bytes]) -> bool:
    return file.is_file() and bool(pattern.search(file.read_bytes()))


def _names_plugin(settings: dict[str, list[str]]) -> bool:
    return bool(re.search(r"(?:^| )-p ?(?! |no:)", " ".join(settings.get("addopts", ()))))
