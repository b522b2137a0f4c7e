"""A Django project is checked with its own settings."""

import pytest

from projects import Sandbox

PROJECT = {
    "pyproject.toml": '[tool.invar.guard]\nskip_verifiers = ["mypy"]\n',
    "site/config/__init__.py": "",
    "site/config/base.py": 'INSTALLED_APPS = ["shop"]\nBASE_FEE = 5\n'
    'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}\n',
    "site/config/cheap.py": "from config.base import *\nBASE_FEE = 4\n",
    "site/manage.py": 'import os\nos.environ.setdefault(\n    "DJANGO_SETTINGS_MODULE", "config.base"\n)\n',
    "site/shop/__init__.py": "",
    "site/shop/models.py": """
        from django.conf import settings
        from django.db import models

        from invar_runtime import post, pre

        class Crate(models.Model):
            kilos = models.IntegerField()

        @pre(lambda kilos: kilos >= 0)
        @post(lambda result: result >= 5)
        def fee(kilos: int) -> int:
            '''
            >>> fee(Crate(kilos=2).kilos)
            7
            '''
            return settings.BASE_FEE + kilos

        @post(lambda result: result >= 0)
        def heavier(than: bool) -> int:
            return Crate.objects.filter(kilos__gt=than).count()
    """,
}
FEE = "site/shop/models.py::fee"


@pytest.fixture
def project(tmp_path):
    return Sandbox(tmp_path).write(PROJECT)


def outcomes(ran):
    return {ran.checks(kind)[FEE]["outcome"] for kind in ("doctest", "contract")}


def test_settings_come_from_the_environment_then_pytest_then_manage_py(project):
    ran = project.invar("guard", "--json")
    assert outcomes(ran) == {"held"}
    query = ran.checks("contract")["site/shop/models.py::heavier"]
    assert query["outcome"] == "unchecked"
    assert "Django's database" in query["detail"]
    project.write({"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = config.cheap\n"})
    assert outcomes(project.invar("guard", "--json")) == {"violated"}
    assert outcomes(project.invar("guard", "--json", DJANGO_SETTINGS_MODULE="config.base")) == {"held"}


def test_the_models_of_the_base_load_beside_todays(project):
    project.commit()
    project.write({"site/shop/models.py": PROJECT["site/shop/models.py"].replace(">= 0", ">= 1")})
    issues = project.invar("guard", "--json", "--base", "HEAD").json["issues"]
    assert "fee(0)" in [issue["evidence"].get("call") for issue in issues if issue["subject"] == FEE]


def test_both_versions_get_a_conftest_that_configures_django(tmp_path):
    conftest = """
        import django, pytest
        from django.conf import settings

        def pytest_configure():
            settings.configure(BASE_FEE=5)
            django.setup()

        @pytest.fixture(autouse=True)
        def rate(monkeypatch, doctest_namespace):
            import fees
            monkeypatch.setattr(fees, "RATE", 2)
            doctest_namespace["tested"] = fees
    """
    source = """
        from django.conf import settings

        RATE = 1

        def same(kilos: int) -> int:
            return settings.BASE_FEE + kilos * RATE

        def fixed(kilos: int) -> int:
            return kilos - 1
    """
    project = Sandbox(tmp_path).write({"pyproject.toml": PROJECT["pyproject.toml"], "conftest.py": conftest})
    project.write({"fees.py": source}).commit()
    declared = "'''\\n```\\n>>> tested.fixed(1)\\n2\\n```\\n'''; return kilos + 1"
    project.write({"fees.py": source.replace("kilos * RATE", "RATE * kilos").replace("return kilos - 1", declared)})
    ran = project.invar("guard", "--json", "--base", "HEAD")
    assert ran.checks("behaviour")["fees.py::same"]["outcome"] == "held"
    assert ran.exit_code == 0, ran.stdout


def test_an_app_without_manage_py_has_the_settings_of_its_tox_ini(sandbox):
    files = {
        "tox.ini": "[testenv]\ncommands = python -m django test --settings=config {posargs}\n",
        "config.py": "CURRENCY = 'EUR'\n",
        "app.py": "'''\n>>> from django.conf import settings\n>>> settings.CURRENCY\n'EUR'\n'''\n",
        "invar.toml": "[guard]\nskip_verifiers = ['mypy']",
    }
    assert sandbox.write(files).invar("guard", "--json").checks("doctest")["app.py"]["outcome"] == "held"
