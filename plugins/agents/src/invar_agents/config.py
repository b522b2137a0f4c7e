"""`invarium.json`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import attrs
from attrs import define, field

from invar_agents.documents import converted, read_json
from invar_agents.settings import valid_runs

CONFIG_FILE = "invarium.json"


@define
class AdapterConfig:
    """`type` names an adapter. The other fields are the HTTP adapter's."""

    type: str = "python"
    url: str | None = None
    request_key: str = "input"
    request_extra: dict[str, Any] = field(factory=dict)
    response_output_key: str = "output"
    response_tools_key: str | None = "tool_calls"
    response_steps_key: str | None = "steps"
    response_latency_key: str | None = "latency"
    response_cost_key: str | None = "cost"
    auth_env_var: str | None = None
    timeout: float = 30.0

    def build(self) -> Any:
        from invar_agents.adapters import adapter_class

        name = self.type.lower()
        if name == "http" and not self.url:
            raise ValueError("An adapter of type http needs a url.")
        options = {key: value for key, value in attrs.asdict(self).items() if key != "type" and name == "http"}
        return adapter_class(name)(**options)

    def to_dict(self) -> dict[str, Any]:
        if self.type.lower() != "http":
            return {"type": self.type}
        # A null response key differs from an absent one: it turns that key off.
        return {key: value for key, value in attrs.asdict(self).items() if value or key.startswith("response_")}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return converted(dict(data), cls, "adapter")


@define
class InvariumConfig:
    runs: int | None = field(default=None, validator=valid_runs)
    path: str = "."
    fail_on_regression: bool = False
    filter_pattern: str | None = None
    report_dir: str | None = None
    trace_dir: str | None = None
    adapter: AdapterConfig | None = None

    def to_dict(self) -> dict[str, Any]:
        data = attrs.asdict(self) | {"adapter": self.adapter and self.adapter.to_dict()}
        data["filter"] = data.pop("filter_pattern")
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return converted(_by_field_names(data), cls, CONFIG_FILE)


def load_config(root: str | PathLike[str] | None = None) -> InvariumConfig:
    """The `invarium.json` in a folder, by default the working directory. Without one, the defaults."""
    return InvariumConfig.from_dict(given_in(Path(root or ".")))


def given_in(folder: Path) -> dict[str, Any]:
    """The keys that a folder's file sets, once they are known to be valid."""
    file = folder / CONFIG_FILE
    if not file.is_file():
        return {}
    data = _by_field_names(converted(read_json(file), dict[str, Any], str(file)))
    converted(data, InvariumConfig, str(file))
    return data


def _by_field_names(data: Mapping[str, Any]) -> dict[str, Any]:
    return {"filter_pattern" if key == "filter" else key: value for key, value in data.items() if value is not None}
