"""An OpenAI-compatible endpoint on the loopback address that judges by a function."""

import json
import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


def sealed(request, verdict="pass", reason="It does.", step=None):
    seal = re.search(r'"seal": "(\w+)"', request["messages"][0]["content"])[1]
    return json.dumps({"reason": reason, "verdict": verdict, "step": step, "seal": seal})


def record_in(request):
    return json.loads(request["messages"][1]["content"])


class ScriptedJudge:
    """`answer(request)` gives the model's text, or an HTTP status and a body."""

    def __init__(self, answer=sealed):
        self.answer, self.requests = answer, []

    def __enter__(self):
        judge = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                judge.requests.append(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                given = judge.answer(request)
                usage = {"prompt_tokens": 100, "completion_tokens": 10}
                completion = {"choices": [{"message": {"content": given}}], "usage": usage}
                status, body = given if isinstance(given, tuple) else (200, completion)
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Retry-After", "0")
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

            def log_message(self, *details):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self._server.shutdown()
        self._server.server_close()
