"""Serves generated pages, and optionally a folder, on loopback."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Site:
    origin: str = ""
    pages: dict[str, str] = field(default_factory=dict)
    posted: list[dict[str, str]] = field(default_factory=list)
    """The forms received, which is how a checker learns what really happened."""

    def put(self, path: str, html: str) -> str:
        self.pages[path] = html
        return self.origin + path


def send_html(handler: BaseHTTPRequestHandler, html: str) -> None:
    handler.send_response(200)
    handler.send_header("Content-Type", "text/html; charset=utf-8")
    handler.send_header("Cache-Control", "no-store")
    handler.end_headers()
    handler.wfile.write(html.encode())


@contextlib.contextmanager
def serving_in_a_thread(handler: type[BaseHTTPRequestHandler], port: int = 0) -> Iterator[str]:
    """Serves on loopback for the length of the block, and yields the origin."""
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def local_site(folder: Path | None = None, port: int = 0) -> Iterator[Site]:
    site = Site()

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments, directory=str(folder))

        def do_GET(self) -> None:
            html = site.pages.get(urlsplit(self.path).path)
            if html is None:
                return super().do_GET() if folder else self.send_error(404)
            return send_html(self, html)

        def do_POST(self) -> None:
            site.posted.append(dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())))
            self.do_GET()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with serving_in_a_thread(Handler, port) as site.origin:
        yield site
