"""Finding a project's Django settings, and starting Django with them in a worker."""

import os
import re
import warnings
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from invar_python import Preparation, Project, pytest_settings
from invar_setup_django.database import stop_at_missing_database

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_OPTION = re.compile(r"--ds[= ](\S+)")
_IN_SCRIPT = re.compile(rf"""(?m)^[^#\n]*{_VARIABLE}["']\s*(?:,|\]\s*=)\s*["']([\w.]+)["']""")
_IN_TOX = re.compile(rf"(?m)^[^#\n]*(?:--settings[= ]|{_VARIABLE} *= *)([\w.]+)(?!\S)")
_CONFIGURES = re.compile(rb"\bdjango\.setup\(|(?s:\bdjango\b.*\bsettings\.configure\()")
# pytest-django starts Django before it loads a conftest.py. Without it, a conftest.py may choose other settings.
_BEFORE_CONFTEST, _AFTER_CONFTEST = 20, 60


def find(project: Project, folder: str) -> Preparation | None:
    root = project.context.root
    options = pytest_settings(root)
    places = (Path(folder), *Path(folder).parents, Path("src"))
    script = next((place / "manage.py" for place in places if (root / place / "manage.py").is_file()), None)
    # In pytest-django's order.
    chosen = [*_OPTION.findall(" ".join(options.get("addopts", ()))), os.environ.get(_VARIABLE)]
    named = next(filter(None, [*chosen, *options.get(_VARIABLE.lower(), ())]), None)
    usual = _IN_SCRIPT.findall((root / script).read_text(encoding="utf-8", errors="replace")) if script else []
    if not usual and (root / "tox.ini").is_file():  # a reusable app has no manage.py
        usual = _IN_TOX.findall((root / "tox.ini").read_text(encoding="utf-8", errors="replace"))
    if not (module := named or next(iter(usual), None)):
        conftests = [*(root / place / "conftest.py" for place in places), *root.glob("test*/conftest.py")]
        is_configured = any(file.is_file() and _CONFIGURES.search(file.read_bytes()) for file in conftests)
        return Preparation(name="Django", start=f"{__name__}:start", order=_BEFORE_CONFTEST) if is_configured else None
    return Preparation(
        name=f"Django's {module}",
        roots=(script.parent.as_posix(),) if script else (),
        start=f"{__name__}:start",
        data={"module": module, "is_chosen": bool(named)},
        order=_BEFORE_CONFTEST if named else _AFTER_CONFTEST,
    )


def start(data: Mapping[str, str]) -> None:
    """With no `data`, a conftest.py is about to start Django."""
    _allow_second_start()
    stop_at_missing_database()
    if data and (data["is_chosen"] or _VARIABLE not in os.environ):
        os.environ[_VARIABLE] = data["module"]
    if data and not import_module("django.apps").apps.ready:
        import_module("django").setup()


@cache
def _allow_second_start() -> None:
    """The code at --base, and the tests of a mutant, are set up in a process where Django is running already."""
    warnings.filterwarnings("ignore", "Model .* was already registered", RuntimeWarning)
    lazy_settings = import_module("django.conf").LazySettings
    configure = lazy_settings.configure

    def configure_once(settings: Any, *arguments: Any, **options: Any) -> None:
        if not settings.configured:
            configure(settings, *arguments, **options)

    lazy_settings.configure = configure_once
