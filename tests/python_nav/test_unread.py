def test_a_link_that_a_tool_may_not_follow_is_listed(sandbox, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "private.py"
    outside.write_text("def hidden(): ...\n")
    (sandbox.write({"own.py": "def own(): ...\n"}).root / "linked.py").symlink_to(outside)
    found = sandbox.invar("call", "invar_map").json
    assert [symbol["name"] for symbol in found["symbols"]] == ["own"]
    assert "linked.py" in found["unchecked"][0]
