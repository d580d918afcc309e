"""Serves one page at a time on loopback, with a network's delay, and collects what the page says was clicked."""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from typing import Any

from scripts.benchmarks.browser.pages import Page, document

# With no delay, a tool that does not wait for the page would look as good as one that does.
DOCUMENT_SECONDS, API_SECONDS = 0.03, 0.15
REPORT = """<!doctype html><title>Report</title><p>Nothing happens here while the other tool has its turn.</p>
<script>navigator.sendBeacon("/report", sessionStorage.landed ?? ""); sessionStorage.clear();</script>"""


@dataclass
class SlowSite:
    origin: str = ""
    other_origin: str = ""
    """The same server under another name, which the browser takes for another site."""
    documents: dict[str, str] = field(default_factory=dict)
    reports: Queue[list[str]] = field(default_factory=Queue)
    """For each visit to /report, the keys that the tab has noted since the one before."""

    def serve(self, page: Page) -> None:
        self.documents = {"/": document(page.body), "/report": REPORT, **page.others}


@contextlib.contextmanager
def slow_site() -> Iterator[SlowSite]:
    site = SlowSite()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path not in site.documents:
                return self.send_error(404)
            time.sleep(API_SECONDS if self.path.startswith("/api/") else DOCUMENT_SECONDS)
            return self._answer(site.documents[self.path])

        def do_POST(self) -> None:
            site.reports.put(self.rfile.read(int(self.headers["Content-Length"])).decode().split())
            self._answer("")

        def _answer(self, html: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(html.encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.origin, site.other_origin = (f"http://{host}:{server.server_port}" for host in ("127.0.0.1", "localhost"))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
