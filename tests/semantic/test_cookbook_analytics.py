import json
import runpy
import shutil

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage

from workspace import ROOT


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


@pytest.fixture
def example(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "cookbook/analytics", tmp_path / "analytics", ignore=shutil.ignore_patterns(".*"))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    return folder


def test_an_agent_is_given_the_verdict(example):
    def asking(aggregation):
        arguments = {"data_product": "unemployment", "dimensions": ["state", "year"], "measures": ["unemployment_rate"]}
        arguments["aggregations"] = {"unemployment_rate": aggregation}
        return AIMessage("", tool_calls=[{"name": "validate_analytics_query", "args": arguments, "id": aggregation}])

    model = ScriptedModel(responses=[asking("AVG"), asking("TYPICAL"), asking("RECOMPUTE"), AIMessage("Done.")])
    agent = create_agent(model, tools=[runpy.run_path("analyst.py")["validate_analytics_query"]])
    messages = agent.invoke({"messages": [("user", "What is each state's rate?")]})["messages"]
    verdicts = [json.loads(message.content) for message in messages if message.type == "tool"]
    assert [verdict["status"] for verdict in verdicts] == ["failed", "error", "passed"]
