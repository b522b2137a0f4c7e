"""The manual's commands and snippets run. tests/support/manual_scenes.py says where, and lists those that cannot."""

import shutil

import click
import pytest

from invar_core import UsageError
from manual import PAGES, Block, blocks
from manual_scenes import GENERATED, SCENES
from projects import Sandbox
from walkthrough import Scene, Step, Walkthrough, commands
from workspace import ROOT

LEFT_OVER = shutil.ignore_patterns("cache", "*.db", "__pycache__", ".*_cache")


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    """The shop's results, and mypy's knowledge of the standard library."""
    shop = Sandbox(shutil.copytree(ROOT / "cookbook/shop", tmp_path_factory.mktemp("warm") / "shop", ignore=LEFT_OVER))
    assert shop.invar("guard").exit_code == 0
    return shop.root / ".invar/cache"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page) and page != GENERATED])
def test_a_reader_can_follow(page, warm_cache, tmp_path):
    scene, root = SCENES.get(page, Scene()), tmp_path / "project"
    if scene.project:
        shutil.copytree(ROOT / "cookbook" / scene.project, root, ignore=LEFT_OVER)
    shutil.copytree(warm_cache, root / ".invar/cache")
    Walkthrough(blocks(page), scene, Sandbox(root)).follow()


def test_no_scene_outlives_its_text():
    for page, scene in SCENES.items():
        texts = [text for block in blocks(page) for text in (block.text, *commands(block))]
        assert texts and [key for key in scene.steps if not any(key in text for text in texts)] == [], page


@pytest.mark.parametrize(
    ("language", "text", "cause"),
    [
        ("sh", "invar version --short", "No such option"),
        ("sh", "invar guard --fast  # listed", "No such option"),
        ("sh", "echo | invar agent tset  # listed", "agent tset"),
        ("sh", "make demo", "list it as not run"),
        ("python", "from invar_runtime import prre", "ImportError"),
        ("pycon", ">>> 1 + 1\n3", "Expected"),
        ("toml", "[tool.invar.guard]\ntimeout_doctests = 1", "timeout_doctests"),
        ("toml", "[tool.invar.gaurd]\ntimeout_doctest = 1", "gaurd"),
        ("yaml", "# invariants.yaml\ninvariants: [{name: a, sqll: SELECT 1}]", "sqll"),
        ("text", "PASSED", "the page quotes"),
        ("ruby", "puts 1", "why it is not run"),
    ],
)
def test_a_wrong_block_is_noticed(sandbox, language, text, cause):
    scene = Scene(steps={"# listed": Step(not_run="it is only parsed")})
    with pytest.raises((AssertionError, KeyError, UsageError, click.UsageError), match=cause):
        Walkthrough([Block(language, text)], scene, sandbox).follow()
