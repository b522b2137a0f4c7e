import pytest


@pytest.mark.parametrize("name", ["../up", "two words", "9lives", "naïve", 'a"b', "python", "json", "core", "runtime"])
def test_a_name_that_cannot_work_is_refused(sandbox, name):
    assert sandbox.invar("dev", "new-plugin", name).exit_code == 2
    assert list(sandbox.root.iterdir()) == []


def test_a_name_is_taken_as_people_type_it(sandbox):
    assert sandbox.invar("dev", "new-plugin", "Invar_House_Style", "--json").json["folder"] == "house-style"
    assert (sandbox.root / "house-style/src/invar_house_style/plugin.py").is_file()


def test_an_existing_folder_is_left_alone(sandbox):
    ran = sandbox.write({"mine/README.md": "mine"}).invar("dev", "new-plugin", "mine")
    assert (ran.exit_code, (sandbox.root / "mine/README.md").read_text()) == (1, "mine")


def test_a_tool_cannot_write_outside_the_project(sandbox):
    ran = sandbox.invar("call", "invar_dev_new_plugin", '{"name": "mine", "directory": ".."}')
    assert ran.json["error"]["code"] == "outside_root"
