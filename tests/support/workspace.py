"""The checkout and its packages, as their pyproject files describe them."""

import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = "0.1.0+src"


def read_pyproject(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


def package_folders():
    """Every package below the root by name, whether or not it is a workspace member."""
    files = sorted([*ROOT.glob("invar_*/pyproject.toml"), *ROOT.glob("plugins/*/pyproject.toml")])
    return {read_pyproject(file.parent)["project"]["name"]: file.parent for file in files}


def member_folders():
    patterns = read_pyproject(ROOT)["tool"]["uv"]["workspace"].get("exclude", [])
    excluded = {folder for pattern in patterns for folder in ROOT.glob(pattern)}
    return {name: folder for name, folder in package_folders().items() if folder not in excluded}


def default_packages():
    """What installing invar-suite without extras should give."""
    extras = read_pyproject(ROOT)["tool"]["hatch"]["metadata"]["hooks"]["custom"]["extras"]
    return {"invar-suite", *member_folders()}.difference(*extras.values())


def tracked_files():
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    return [Path(name) for name in listing.split("\0") if (ROOT / name).is_file()]
