"""Requests and responses, whatever client made them, and which of them are a model's."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from attrs import field, frozen

from invar_agents_replay.settings import Settings

# All that goes to these hosts needs the model's key: files and vector stores too.
_PROVIDER_HOSTS = re.compile(
    r"(?:\w+\.)?api\.openai\.com|.+\.openai\.azure\.com|.+\.(?:services|models)\.ai\.azure\.com|openrouter\.ai"
    r"|generativelanguage\.googleapis\.com|bedrock-runtime(?:-fips)?\.[\w-]+\.amazonaws\.com"
    r"|api\.(?:anthropic\.com|mistral\.ai|groq\.com|cohere\.(?:com|ai)|deepseek\.com|x\.ai|together\.(?:xyz|ai)"
    r"|fireworks\.ai|cerebras\.ai|perplexity\.ai|voyageai\.com)"
)
_MODEL_PATHS = re.compile(
    r"(?:/chat/completions|/deployments/[^/]+/(?:completions|embeddings)|/publishers/[^/]+/models/[^/]+:\w+"
    r"|:(?:generateContent|streamGenerateContent|embedContent|batchEmbedContents|countTokens)"
    r"|/model/.+/(?:converse|converse-stream|invoke|invoke-with-response-stream))/?$"
)
# A mail or survey service has such paths too, but its requests name no model.
_SHARED_PATHS = re.compile(
    r"/(?:messages|messages/count_tokens|responses|responses/compact|responses/input_tokens|completions|embeddings"
    r"|moderations|rerank|chat|generate|embed|interactions|realtime|audio/\w+|images/\w+)/?$"
)
_NAMES_A_MODEL = re.compile(rb'"model"\s*:\s*"|name="model"')
_IS_MCP = re.compile(rb'"jsonrpc"\s*:')
_TELEMETRY_PATH = "/traces/ingest"


@frozen
class Request:
    method: str
    url: str
    headers: dict[str, str] = field(factory=dict)
    body: bytes = b""

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @property
    def is_telemetry(self) -> bool:
        """The OpenAI Agents SDK posts its traces to the provider, from a thread and at times of its own."""
        return self.path.endswith(_TELEMETRY_PATH)


@frozen
class Response:
    """`body` is not compressed."""

    status: int
    headers: dict[str, str]
    body: bytes


def is_provider(host: str, settings: Settings) -> bool:
    return bool(_PROVIDER_HOSTS.fullmatch(host.lower())) and not any(host in url for url in settings.live_urls)


def is_for_model(method: str, url: str, body: bytes | None, settings: Settings) -> bool:
    """With no `body` yet, whether it may be. A tool's upload is then never read."""
    parts = urlsplit(url)
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    if _is_listed(address, settings.live_urls):
        return False
    if _is_listed(address, settings.model_urls) or _PROVIDER_HOSTS.fullmatch(parts.hostname or ""):
        return True
    if method.upper() != "POST":
        return False
    if _MODEL_PATHS.search(parts.path):
        return True
    if not _SHARED_PATHS.search(parts.path):
        return False
    return body is None or bool(_NAMES_A_MODEL.search(body) and not _IS_MCP.search(body))


def _is_listed(address: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(form, f"{pattern}*") for pattern in patterns for form in (address, address.split("//")[1]))
