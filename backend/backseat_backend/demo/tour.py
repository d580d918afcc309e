"""The guided minute, in a bundled order book: show a task, run it with other values, and correct it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter

from backseat_backend.demo.shop import page_of
from backseat_backend.harness.local_site import send_html, serving_in_a_thread
from backseat_shared.protocol.api import TourState, TourStep
from backseat_shared.store.store import Store
from backseat_shared.tables import Keep, RunState

ORDERS = (("teapot", "Ann Lee"), ("hammock", "Bo Chen"), ("torch", "Dee Okoro"), ("backpack", "Eli Novak"))
"""One for each step."""
USUAL, PREFERRED = "Standard post", "Cargo bike"
_DELIVERIES = ("Store pickup", USUAL, PREFERRED)
_MOST_BYTES, _MOST_LISTED = 10_000, 8


def task_of(item: str, customer: str) -> str:
    return f"Send a {item} to {customer}"


STEPS = [
    TourStep(title=title, text=text, task=task_of(*order), teach=order == ORDERS[0])
    for order, (title, text) in zip(
        ORDERS,
        [
            (
                "Show it a task",
                f"Press Teach it. In the page, type the item and the customer, choose {USUAL}, and press Add order. "
                "Then press Finish.",
            ),
            ("Run it with other values", "Press Start. It outlines its steps, and takes them when you press Allow."),
            (
                "Correct it",
                f"Press Start. This time, change the delivery that it proposes to {PREFERRED}. Then allow the rest.",
            ),
            (
                "See that it remembers",
                "Press Start. Your correction has changed the routine, so it proposes your delivery.",
            ),
        ],
        strict=True,
    )
]


@dataclass
class OrderBook:
    origin: str = ""
    orders: list[dict[str, str]] = field(default_factory=list)

    @property
    def site(self) -> str:
        return urlsplit(self.origin).netloc

    def page(self) -> str:
        options = "".join(f"<option>{each}</option>" for each in _DELIVERIES)
        form = (
            '<form method="post" action="/"><label>Item <input name="item" required autocomplete="off"></label>'
            '<label>Customer <input name="customer" required autocomplete="off"></label>'
            f'<label>Delivery <select name="delivery">{options}</select></label><button>Add order</button></form>'
        )
        cells = ((escape(each.get(name, "")) for name in ("item", "customer", "delivery")) for each in self.orders)
        rows = [f"<tr><td>{'</td><td>'.join(each)}</td></tr>" for each in cells][::-1][:_MOST_LISTED]
        table = f"<h2>Newest orders</h2><table><tr><th>Item</th><th>Customer</th><th>Delivery</th></tr>{''.join(rows)}"
        note = "<p>This shop is only for trying Backseat. It runs on your computer, and sends nothing.</p>"
        return page_of("Order book", f"{note}{form}{table + '</table>' if rows else ''}")


@contextlib.contextmanager
def order_book(port: int = 0) -> Iterator[OrderBook]:
    """Serves it on that port, so that its routine outlasts a restart, or else on any."""
    book = OrderBook()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.headers["Host"] != book.site or self.path != "/":
                return self.send_error(404)
            return send_html(self, book.page())

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if self.headers["Origin"] != book.origin or not length.isdecimal() or int(length) > _MOST_BYTES:
                return self.send_error(400)
            book.orders.append(dict(parse_qsl(self.rfile.read(int(length)).decode(errors="replace"))))
            self.send_response(303)
            self.send_header("Location", "/")
            return self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with contextlib.ExitStack() as stack:
        try:
            book.origin = stack.enter_context(serving_in_a_thread(Handler, port))
        except (OSError, OverflowError):
            book.origin = stack.enter_context(serving_in_a_thread(Handler))
        yield book


def steps_done(store: Store, site: str, profile: str) -> int:
    """Reads off the store how far the user has come, so that a step counts only once it has really worked."""
    if not (routines := store.routines.all(site)):
        return 0
    runs = [run for each in routines for run in store.routines.runs(each.id) if run.state == RunState.DONE]
    lessons = [each for each in store.lessons.on(site, profile, recordings=False) if each.keep == Keep.ALWAYS]
    if not (runs and lessons):
        return 2 if runs else 1
    first = min(each.created_at for each in lessons)
    return 4 if any(run.started_at > first for run in runs) else 3


def tour_routes(store: Store, book: OrderBook) -> APIRouter:
    router = APIRouter()

    @router.get("/tour")
    def get_tour(profile: str) -> TourState:
        return TourState(url=f"{book.origin}/", site=book.site, steps=STEPS, done=steps_done(store, book.site, profile))

    return router
