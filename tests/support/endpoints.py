"""A mock OpenAI-compatible endpoint, for the faults that a real one will not give on demand."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support.data import unlike


@dataclass
class Reply:
    text: str = ""
    finish: str = "stop"
    status: int = 200


class MockEndpoint:
    """Set `write` or `judge` to a function from the prompt's data to a Reply."""

    def __init__(self):
        self.requests = []
        self.status = 200
        self._numbers = count()
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.requests.append((self.headers, body))
                reply = mock._answer(body["messages"][-1]["content"])
                content = json.dumps(_completion(reply, self.headers)).encode()
                self.send_response(reply.status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def write(self, _data):
        number = next(self._numbers)
        pair = {"violating": f"buy {unlike(number)}", "compliant": f"ask {unlike(-number - 1)}"}
        return Reply(json.dumps(pair))

    def judge(self, data):
        label = "violating" if data["text"].startswith("buy") else "compliant"
        return Reply(json.dumps({"reason": f"It reads as {label}.", "label": label}))

    def _answer(self, prompt):
        if self.status != 200 or not prompt.startswith("{"):
            return Reply("Hello", status=self.status)
        data = json.loads(prompt.partition("\n")[0])
        if "text" in data:
            return self.judge(data)
        if "topic" in data:
            return self.write(data)
        return Reply(json.dumps({"topics": ["pensions", "shares", "property"]}))

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def _completion(reply, headers):
    if reply.status != 200:
        # As real servers do, it quotes the key.
        return {"error": {"message": f"Refused {headers['Authorization']}"}}
    message = {"role": "assistant", "content": reply.text}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "mock",
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }
