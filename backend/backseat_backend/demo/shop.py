"""The bundled shop: a checkout with five ways of delivery. No warm start ever sees it."""

from dataclasses import dataclass
from html import escape
from random import Random

from backseat_backend.harness.local_site import Site

DELIVERIES = ("Standard post", "Express courier", "Parcel locker", "Store pickup", "Cargo bike")
PRODUCTS = (
    *("desk fan", "yoga mat", "chess set", "rain jacket", "teapot", "wool blanket", "headphones", "frying pan"),
    *("alarm clock", "water bottle", "sketchbook", "umbrella", "bird feeder", "jigsaw puzzle", "hammock", "backpack"),
    *("cheese grater", "bath robe", "door mat", "flower vase", "tool box", "picture frame", "salad bowl", "torch"),
)
ORDERS = ("Order the {}", "Buy the {} for me", "Complete checkout for the {}", "Purchase this {}", "Get the {} ordered")
NAMED_ORDERS = (
    "{} and have it delivered by {}",
    "{}, but this time via {}",
    "{} with {} delivery",
    "{}. Ship it by {}.",
)
BUTTONS = ("Place order", "Order now", "Complete order", "Continue")

STYLE = """
body { margin: 0; background: #f6f3ee; color: #26221c; font: 17px/1.5 system-ui, sans-serif }
header { padding: 14px 32px; background: #25443a; color: #fff; font-weight: 600 }
main { max-width: 520px; margin: 32px auto; padding: 8px 32px 32px; border-radius: 12px; background: #fff }
fieldset { margin: 0 0 20px; padding: 0; border: 0 }
label { display: block; margin: 8px 0; padding: 10px 14px; border: 1px solid #d8d2c6; border-radius: 8px }
button { padding: 10px 22px; border: 0; border-radius: 8px; background: #25443a; color: #fff; font: inherit }
li { margin: 8px 0 }
label:has(select, input:not([type])) { display: grid; padding: 0; border: 0 }
input:not([type]), select { padding: 8px; font: inherit }
table { width: 100%; text-align: left }
"""


def page_of(title: str, body: str, site: str = "Corner Shop") -> str:
    return (
        f'<!doctype html><html lang="en"><title>{title} - {site}</title><style>{STYLE}</style>'
        f"<header>{site}</header><main><h1>{title}</h1>{body}</main></html>"
    )


@dataclass(frozen=True)
class Checkout:
    product: str
    task: str
    labels: dict[str, str]
    """Each delivery's label with its price, in the order shown."""
    button: str

    def put_on(self, site: Site) -> str:
        """Serves this checkout on `site` and returns its URL. An order reaches `site.posted` as `{"delivery": ...}`."""
        site.put("/thanks", page_of("Thank you", f"<p>Your {self.product} is on its way.</p>"))
        options = "".join(
            f'<label><input type="radio" name="delivery" value="{name}" required> {escape(label)}</label>'
            for name, label in self.labels.items()
        )
        form = f"<fieldset><legend>Delivery</legend>{options}</fieldset><button>{self.button}</button>"
        body = f'<p>1 x {self.product}</p><form method="post" action="/thanks">{form}</form>'
        return site.put("/checkout", page_of("Checkout", body))


def checkout(rng: Random, product: str, delivery: str, place: int) -> Checkout:
    """Draws a checkout page, with `delivery` at this place in the list and the others shuffled around it."""
    order = rng.sample([each for each in DELIVERIES if each != delivery], len(DELIVERIES) - 1)
    order.insert(place, delivery)
    labels = {name: f"{name} (${rng.randint(2, 12)})" for name in order}
    return Checkout(product, rng.choice(ORDERS).format(product), labels, rng.choice(BUTTONS))


def welcome_page(site: Site) -> str:
    """Serves the first page of the browser that `up` opens, and returns its URL."""
    steps = """<ol>
        <li>Click the puzzle icon in the toolbar, and then <b>Backseat</b>. That opens the side panel.</li>
        <li>Choose there how it is to run.</li>
        <li>Press <b>Try it in a minute</b>. You show it a task, run that with other values, and correct it.</li></ol>
        <p>On a site of your own, type a job with its values, such as <i>Change the city of Ann Lee to Bath</i>.
        Press <b>Teach it</b>, do the job in the page, and press <b>Finish</b>. Then ask with other values.</p>"""
    return site.put("/", page_of("This browser is paired", steps, "Backseat"))
