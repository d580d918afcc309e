"""An OpenAI-compatible server on loopback that answers as a test tells it to."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789"
DONE = b"data: [DONE]\n\n"


@dataclass
class Answer:
    parts: object
    """Bytes, sent one after another. STALL sends nothing more, and keeps the connection open."""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})


STALL = object()


def plain(body, status=200, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer([json.dumps(body).encode()], status, {"Content-Type": "application/json", **headers})


def error(status, message, **headers):
    return plain({"error": {"message": message}}, status, **headers)


def completion(**message):
    return plain({"choices": [{"index": 0, "message": {"role": "assistant", **message}}]})


def native(name, **arguments):
    return {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def calls(*native_calls):
    return completion(tool_calls=native_calls)


def done(response=""):
    return calls(native("done", response=response))


def event(body):
    return f"data: {json.dumps(body)}\n\n".encode()


def delta(finish_reason=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]})


def text_of(request):
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def task_of(request):
    content = request["messages"][1]["content"]
    return (content if isinstance(content, str) else content[0]["text"]).split("\n")[0].removeprefix("Task: ")


def images_of(request):
    content = request["messages"][-1]["content"]
    return [] if isinstance(content, str) else [part["image_url"]["url"] for part in content if "image_url" in part]


def verdict(request, word):
    code = request["messages"][0]["content"].split("the code ")[1].split(",")[0]
    return completion(content=f"The page bears it out, or not.\n{code}: {word}")


@contextlib.contextmanager
def scripted_endpoint():
    """Set `answers` to a list, or `answer` to a function of the request."""
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.gets.append(self.path)
            self.send_response_only(200 if self.path in server.pages else 404)
            self.end_headers()
            self.wfile.write(json.dumps(server.pages.get(self.path)).encode())

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request |= {"key": self.headers["Authorization"], "headers": dict(self.headers), "path": self.path}
            server.requests.append(request)
            answer = server.answer(request)
            self.send_response_only(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            with contextlib.suppress(ConnectionError):
                self.end_headers()
                for part in answer.parts:
                    if closing.wait(None if part is STALL else 0):
                        return
                    self.wfile.write(part)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.pages, server.gets = [], [], {}, []
        server.answer = lambda request: server.answers.pop(0)
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            closing.set()
            server.shutdown()
