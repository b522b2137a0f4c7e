import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest.mock import patch

import pytest

from invar_agents.conformance import ScriptedModel, switch_off_telemetry
from replaying import Deck


@pytest.fixture
def deck(tmp_path):
    with patch.dict(os.environ):
        switch_off_telemetry()
        yield Deck(tmp_path)


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def server():
    """Answers with `server.answer(path, body)`: bytes or JSON data, and then optionally headers and a status."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
            if len(body) < length:
                return
            served.seen.append(self.path)
            answer = served.answer(self.path, body)
            content, headers, status = (*answer, 200)[:3] if isinstance(answer, tuple) else (answer, {}, 200)
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in content() if callable(content) else [content]:
                self.wfile.write(piece if isinstance(piece, bytes) else json.dumps(piece).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    served = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.url, served.seen = f"http://127.0.0.1:{served.server_port}", []
    served.answer = lambda path, body: {"text": "Done"}
    Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()
