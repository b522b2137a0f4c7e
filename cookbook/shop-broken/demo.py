"""Checks a copy of the shop, then breaks it with one patch at a time. Exits with 0 if every run ends as it should."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

HERE = Path(__file__).resolve().parent
KINDS = {"contract", "agent", "invariant", "query"}
DIFF_STYLES = {"-": "red", "+": "green"}


@dataclass(frozen=True)
class Scene:
    """`codes` are the errors that the command has to give, and no others. With none, it has to pass."""

    name: str
    story: str
    command: str
    codes: tuple[str, ...] = ()

    @property
    def patch(self) -> Path:
        return HERE / f"{self.name}.patch"


SHOP = Scene("shop", "The shop as it is: code, agents, data and queries.", "check")
VARIANTS = (
    Scene(
        "counterexample",
        "Totals are rounded to ten cents. Every example in the docstrings still passes.",
        "check --only code",
        ("postcondition_violated",),
    ),
    Scene(
        "weakened-contract",
        "The same change, with the contract loosened until the guard passes.",
        "guard --base HEAD",
        ("behaviour_changed", "contract_weakened"),
    ),
    Scene(
        "regression",
        "The model no longer notices that a refund was refused.",
        "check --only agents",
        ("agent_regressed",),
    ),
    Scene(
        "corrupted-data",
        "A refund forgets the coupon. The agent's calls and its reply are still right.",
        "check --only agents,data",
        ("agent_regressed", "invariant_violated"),
    ),
    Scene(
        "blocked-query",
        "A join slips into the revenue report. The database would answer it without complaint.",
        "check --only queries",
        ("JOIN_FAN_OUT",),
    ),
)


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    text: str
    report: dict[str, Any]

    def is_as_expected(self, scene: Scene) -> bool:
        errors = {issue["code"] for issue in self.report.get("issues", ()) if issue["severity"] == "block"}
        if scene.codes:
            return self.exit_code == 1 and errors == set(scene.codes)
        held = {check["kind"] for check in self.report.get("checks", ()) if check["outcome"] == "held"}
        return self.exit_code == 0 and held >= KINDS

    def findings(self) -> str:
        """The errors and the verdict, without the lists and tables around them."""
        *paragraphs, verdict = self.text.split("\n\n")
        return "\n\n".join([*(text for text in paragraphs if ": error " in text.partition("\n")[0]), verdict])


def git(shop: Path, *arguments: str | Path) -> str:
    # A hook's GIT_DIR, or the user's own settings, must not reach the copy.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables["GIT_CONFIG_GLOBAL"] = os.devnull
    command = ["git", "-c", "user.name=demo", "-c", "user.email=demo@example.invalid", *arguments]
    return subprocess.run(command, cwd=shop, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout


def fresh_checkout(folder: Path) -> Path:
    shop = shutil.copytree(HERE.parent / "shop", folder / "shop")
    for arguments in ("init --quiet", "add .", "commit --message Shop", "clean -dfX"):
        git(shop, *arguments.split())
    return shop


@contextmanager
def patched(shop: Path, scene: Scene) -> Iterator[None]:
    git(shop, "apply", scene.patch)
    try:
        yield
    finally:
        git(shop, "apply", "--reverse", scene.patch)


def run(scene: Scene, shop: Path, pages: Path) -> Outcome:
    page, stored = pages / f"{scene.name}.html", pages / f"{scene.name}.json"
    for stale in (page, stored):
        stale.unlink(missing_ok=True)
    command = [sys.executable, "-m", "invar_core", *scene.command.split(), f"--output={page}", f"--output={stored}"]
    done = subprocess.run(command, cwd=shop, capture_output=True, encoding="utf-8")
    if not stored.exists():
        return Outcome(done.returncode, done.stdout + done.stderr, {})
    return Outcome(done.returncode, done.stdout.rstrip(), json.loads(stored.read_bytes()))


def play(scene: Scene, shop: Path, pages: Path, console: Console) -> bool:
    console.rule(scene.name, align="left")
    console.print(scene.story, end="\n\n")
    for line in git(shop, "diff", "--unified=0").splitlines():
        if line.startswith("+++"):
            console.print(f"  {line.removeprefix('+++ b/')}", style="dim")
        elif line[0] in DIFF_STYLES and not line.startswith("---"):
            console.print(f"  {line}", style=DIFF_STYLES[line[0]])
    console.print("\n" * bool(scene.codes) + f"$ invar {scene.command}", style="bold")
    outcome = run(scene, shop, pages)
    is_right = outcome.is_as_expected(scene)
    console.print(outcome.findings() if scene.codes and is_right else outcome.text, end="\n\n")
    return is_right


def main(pages: Path) -> int:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    pages.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        shop = fresh_checkout(Path(folder))
        results = {SHOP: play(SHOP, shop, pages.resolve(), console)}
        for scene in VARIANTS:
            with patched(shop, scene):
                results[scene] = play(scene, shop, pages.resolve(), console)
    console.rule("reports", align="left")
    for scene, is_right in results.items():
        verdict = "NOT AS EXPECTED" if not is_right else "caught" if scene.codes else "passed"
        console.print(f"{verdict}  {pages / scene.name}.html", style="green" if is_right else "bold red")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="the folder for the HTML and JSON reports")
    sys.exit(main(parser.parse_args().pages))
