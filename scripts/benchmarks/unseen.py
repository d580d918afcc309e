"""Pages that no warm start sees: TodoMVC from its npm package, and forms that were written separately.

Only the pages are unseen. Some of the tasks, such as "Add ... to my todos", are worded as in the warm start.
"""

from pathlib import Path
from random import Random

from backseat_backend.envs.exercise import Exercise
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.local_site import Site

TODOMVC = Path(__file__).parents[2] / "extension/node_modules/todomvc/examples"
FRAMEWORKS = ("vanillajs", "react", "backbone", "knockoutjs", "angularjs", "vue")
CHORES = ("buy milk", "walk the dog", "Email Dr. Shah", "water plants", "file 2025 taxes", "defrost the freezer")
TODO_TASKS = ("Add '{}' to the list", 'Add a todo "{}"', "Add {} to my todos", "Create a todo called '{}'")

# Heading, the field with what surrounds it, the task, and values.
FORMS = (
    ("Lost property", '<label>Describe the object <input name="v"></label><button>Report it</button>',
     "Report '{}' as lost", ("black leather glove", "silver watch")),
    ("Playlist", '<input name="v" placeholder="Song or artist">',
     'Queue the song "{}"', ("Blue in Green", "Here Comes the Sun")),
    ("RSVP", '<label for="g">Guest</label><input id="g" name="v"><input type="submit" value="I will attend">',
     "RSVP as {}", ("Maria Gonzalez", "Ben Oduya")),
    ("Link shortener", '<input name="v" type="url" aria-label="Long address"><button>Shorten</button>',
     "Shorten '{}'", ("https://example.com/a", "https://example.org/docs")),
    ("Dictionary", '<input name="v" type="search" placeholder="Word"><button type="reset">Erase</button>',
     "Look up the word '{}'", ("serendipity", "quixotic")),
    ("Suggestion box", '<textarea name="v" placeholder="Your suggestion"></textarea><button>Drop it in</button>',
     "Suggest '{}'", ("More bike racks", "longer opening hours")),
    ("Reset password", '<label>Account e-mail <input name="v" type="email"></label><button>Send link</button>',
     "Request a reset link for {}", ("kim@example.com", "j.ortiz@example.net")),
    ("New project", '<p>Project name</p><input name="v"><button type="button">Never mind</button><button>Make</button>',
     "Start a project named '{}'", ("Apollo", "Spring launch")),
    ("Tags", '<input name="v" placeholder="Tag this photo">',
     "Tag the photo with '{}'", ("holiday", "family 2019")),
    ("Wi-Fi", '<label>Network name <input name="v" value="router-5G"></label><button>Store</button>',
     'Rename the network to "{}"', ("Attic", "Guest net 2")),
    ("Parcel tracking", '<label>Consignment no. <input name="v"></label><input type="submit" value="Locate">',
     "Track parcel {}", ("JD0146000", "RX-99812")),
    ("Petition", '<p>4,210 people agree.</p><label>Signature <input name="v"></label><button>Add my voice</button>',
     "Sign the petition as '{}'", ("Henrietta Vale", "D. K. Mensah")),
    ("Movie night", '<input name="v" placeholder="Film"><button>Nominate</button> <a href="#">Past winners</a>',
     "Nominate '{}'", ("The Third Man", "Spirited Away")),
    ("Bug tracker", '<label for="s">Summary</label><input id="s" name="v" required><button>Open issue</button>',
     'Open an issue titled "{}"', ("Login fails on Safari", "Typo on page 3")),
    ("Groceries", '<input name="v" aria-label="Product"><button>Into the basket</button>',
     "Add '{}' to the list", ("oat flakes", "six lemons")),
    ("Doorbell", '<label>Greeting<br><textarea name="v"></textarea></label><br><button>Activate</button>',
     "Make the greeting '{}'", ("Back in ten minutes", "Leave it next door")),
    ("Jobs", '<a href="#">Employers</a> <input name="v" type="search" placeholder="Role or keyword">',
     "Search for {} jobs", ("nurse", "welder")),
    ("Alerts", '<label>Mobile <input name="v" type="tel"></label><button>Text me</button>',
     "Get alerts on {}", ("555-0134", "07700 900123")),
    ("Pet register", '<input name="v" placeholder="What is your dog called?"><button>Woof</button>',
     'Register my dog "{}"', ("Biscuit", "Sir Barks")),
    ("Daily bulletin", '<p>At seven.</p><input name="v" type="email" placeholder="E-mail"><button>I want it</button>',
     "Subscribe to the bulletin with {}", ("pat@example.org", "lee_92@example.com")),
)  # fmt: skip

# Heading, fields, the button, the task, and the values of the first fields. Those after them must stay empty.
WIDE_FORMS = (
    ("Car hire", ("Pick-up town", "Driver"), "Reserve",
     'Hire a car with pick-up town "{}" and driver "{}"', ("Leeds", "Ann Pryor")),
    ("Address book", ("Surname", "Telephone", "Employer"), "Store",
     "New contact: surname '{}', telephone '{}'", ("Whitlock", "555-0188")),
    ("Flash cards", ("Question", "Answer"), "Add card",
     'Create a card with question "{}" and answer "{}"', ("Capital of Peru", "Lima")),
    ("Bookmarks", ("Caption", "Address", "Folder"), "Keep",
     "Bookmark the address '{1}' under the caption '{0}'", ("Tide tables", "example.org/tides")),
    ("Boat register", ("Vessel", "Harbour", "Length"), "Register",
     'Register vessel "{}", harbour "{}", length "{}"', ("Petrel", "Whitby", "9")),
    ("Expenses", ("Purpose", "Cost"), "Claim", "Claim an expense with purpose '{}' and cost '{}'", ("Taxi", "23.50")),
    ("Recipes", ("Dish", "Serves", "Source"), "Save recipe", 'Save a recipe for the dish "{}"', ("Leek pie",)),
    ("Translator", ("Phrase", "Language"), "Translate",
     "Translate the phrase '{}' into the language '{}'", ("good morning", "Welsh")),
    ("Vet", ("Pet", "Owner", "Symptom"), "Book",
     'Book a visit for pet "{}" of owner "{}", with symptom "{}"', ("Moss", "Ian Cole", "limping")),
    ("Flights", ("Origin", "Arrival"), "Find flights",
     "Find flights with origin '{}' and arrival '{}'", ("Malaga", "Turin")),
    ("Stock", ("Product", "Shelf", "Supplier"), "Update",
     'Set the product to "{}" and the shelf to "{}"', ("hinges", "C4")),
    ("Quiz night", ("Team", "Captain", "Motto"), "Enter", "Enter the team '{}'", ("Owls",)),
)  # fmt: skip


async def open_todomvc(browser: PairedBrowser, site: Site, index: int, rng: Random) -> Exercise:
    """Opens an empty TodoMVC list with a task to add one item. `site` must serve `TODOMVC`."""
    url, chore = f"{site.origin}/{FRAMEWORKS[index % len(FRAMEWORKS)]}/index.html", rng.choice(CHORES)
    await browser.open(url)
    await browser.page.evaluate("localStorage.clear()")
    await browser.open(url)

    async def reward() -> float:
        items = await browser.page.locator("#todo-list li:not(.completed) label").all_inner_texts()
        return float([item.strip() for item in items] == [chore])

    return Exercise(rng.choice(TODO_TASKS).format(chore), lambda page: [], reward)


async def _open(
    browser: PairedBrowser, site: Site, heading: str, controls: str, task: str, wanted: dict[str, str]
) -> Exercise:
    site.posted.clear()
    site.put("/sent", f"<!doctype html><title>{heading}</title><p>Noted, with thanks.</p>")
    form = f'<form method="post" action="/sent">{controls}</form>'
    await browser.open(site.put("/", f"<!doctype html><title>{heading}</title><h2>{heading}</h2>{form}"))

    async def reward() -> float:
        return float(site.posted == [wanted])

    return Exercise(task, lambda page: [], reward)


async def open_form(browser: PairedBrowser, site: Site, index: int, rng: Random) -> Exercise:
    heading, controls, task, values = FORMS[index % len(FORMS)]
    value = rng.choice(values)
    return await _open(browser, site, heading, controls, task.format(value), {"v": value})


async def open_wide_form(browser: PairedBrowser, site: Site, index: int) -> Exercise:
    heading, labels, button, task, values = WIDE_FORMS[index]
    fields = "".join(f'<p><label>{label} <input name="{label}"></label></p>' for label in labels)
    wanted = dict(zip(labels, values, strict=False))
    return await _open(browser, site, heading, f"{fields}<button>{button}</button>", task.format(*values), wanted)
