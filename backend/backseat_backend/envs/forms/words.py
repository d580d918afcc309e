"""The vocabulary of the drills."""

from dataclasses import dataclass
from random import Random


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split("|")]


NOUNS = _split(
    """apples|bike|report|garden|piano|invoice|passport|lamp|tickets|kettle|roof|slides|tent|bread|camera|budget|
    printer|car|laundry|essay|fence|printer ink|olive oil|batteries|stamps|curtains|soup|guitar|map|boots|eggs|
    coffee beans|dentist|landlord|cat|newsletter|windows|tomatoes|contract|photos|keys|rice|towels|notebook"""
)
VERBS = _split("fix|call|clean|book|return|pack|get|check|paint|order|send|read|wash|find|renew|pick up|sort|feed|add")
ADJECTIVES = _split("red|old|small|cheap|winter|quiet|wooden|fresh|spare|Italian|new|big|green|vintage|weekly|spicy")
TAILS = _split("today|on Friday|before noon|for Sam|at 5pm|and relax|to the shed|next week|again|in town|by May 3")
FIRST_NAMES = _split("Ada|Omar|Lena|Kofi|Mei|Jonas|Priya|Tom|Inés|Yuki|Nora|Luis|Aisha|Pavel|Greta|Noah|Zara|Finn")
LAST_NAMES = _split("Berg|Okafor|Rossi|Chen|Novak|Patel|Dubois|Silva|Khan|Moore|Tanaka|Weber|Lopez|Reid|Haddad")
CITIES = _split("Oslo|Lagos|Lima|New York|Kyoto|Porto|Cape Town|Dublin|San Diego|Hanoi|Zurich|Perth|Buenos Aires")
ODD_WORDS = _split(
    """volcano|Saturn|hello|marmalade|origami|Thursday|algebra|penguin|velvet|thunder|Mozart|cactus|lighthouse|yoghurt|
    zebra|meeting|draft|USB|PDF|Python|mum's|don't|café|summit|kayak|orchid|tax|Nile|sourdough|jazz|quartz|refund|
    birthday|submit|done|list|search|test|world|good|late|thanks|never|slowly|upstairs|rehearsal|ladder|mango|iPad|
    vitamin|Everest|podcast|harvest|glacier|riddle|balcony|walnut|trombone|deadline|compost|eclipse|ferry|wizard"""
)
BRANDS = _split("Northwind|Pebble|Acorn|Lumen|Harbor|Juniper|Orbit|Maple & Co|Tandem|Kite|Fable|Quill|Bramble|Nimbus")
LINKS = _split(
    """Home|About|Help|Contact|Pricing|Blog|Privacy|Terms|Sign in|Settings|Archive|Recent|Starred|Docs|Careers|
    Profile|Support|News|Events|Gallery|Open|Finished|Everything|Popular|Source code|Status|Team|FAQ|Reviews"""
)
SIDE_BUTTONS = _split("Cancel|Reset|Clear|Back|Close|Delete all|Dark mode|Menu|Skip|Discard|Print|Log out|Show more")
ASIDES = _split(
    """Made with care|All rights reserved|Tip: drag to reorder|Last updated yesterday|We never share your details|
    Version 2.4|Changes are kept on this device|Questions? Write to us|Click an entry to edit it|Welcome back|
    It only takes a minute|You can change this later|Open every day"""
)
GO_BUTTONS = _split("Submit|Continue|Next|Save|Confirm|OK|Apply|Send|Proceed|Finish|Done|Go")
THANKS = _split(
    """Thank you!|Saved.|All set.|Thanks, we got it.|Your request was received.|Success|That worked.|
    We will be in touch.|Submitted|Got it: {0}|Thanks! You entered {0}|{0} has been saved|Confirmed: {0}|{0}"""
)


def phrase(rng: Random) -> str:
    noun, verb, adjective = rng.choice(NOUNS), rng.choice(VERBS), rng.choice(ADJECTIVES)
    forms = [noun, f"{adjective} {noun}", f"{verb} {noun}", f"{verb} the {noun}", f"{verb} {noun} {rng.choice(TAILS)}"]
    text = rng.choice([*forms, f"{rng.randint(2, 12)} {adjective} {noun}", f"{verb} the {adjective} {noun}"])
    return text[0].upper() + text[1:] if rng.random() < 0.25 else text


def jumble(rng: Random) -> str:
    """Draws text that cannot be guessed, only copied: any words, in any case, with digits and marks among them."""
    pools = [NOUNS, VERBS, ADJECTIVES, TAILS, CITIES, BRANDS, LAST_NAMES, LINKS, ODD_WORDS, ODD_WORDS, ODD_WORDS]
    parts = [rng.choice(rng.choice(pools)) for _ in range(rng.choice([1, 1, 2, 2, 3, 4]))]
    if rng.random() < 0.25:
        parts.insert(rng.randint(0, len(parts)), rng.choice(["{}", "#{}", "{}th", "v{}"]).format(rng.randint(1, 2100)))
    text = rng.choice([" ", " ", " ", " ", " ", "-", ", ", " and ", " of the ", "/"]).join(parts)
    return rng.choice([text, text, text.lower(), text.capitalize(), text.title()]) + rng.choice([*[""] * 9, "!", "?"])


def person(rng: Random) -> str:
    return f"{rng.choice(FIRST_NAMES)} {rng.choice(LAST_NAMES)}" if rng.random() < 0.7 else rng.choice(FIRST_NAMES)


def value(rng: Random, kind: str) -> str:
    noun = rng.choice(NOUNS).replace(" ", "")
    sentences = ["The {} was great", "Please check the {}.", "I love this {}!", "Where is my {}?"]
    return {
        "phrase": phrase(rng),
        "jumble": jumble(rng),
        "person": person(rng),
        "city": rng.choice(CITIES),
        "email": f"{rng.choice([noun, rng.choice(LAST_NAMES).lower()])}{rng.choice(['', '7', '.k'])}@example."
        + rng.choice(["com", "org", "net"]),
        "code": rng.choice([f"{noun.upper()}{rng.randint(5, 99)}", f"{noun[:2].upper()}-{rng.randint(100, 9999)}"]),
        "number": str(rng.randint(2, 10 ** rng.randint(1, 5))),
        "sentence": rng.choice(sentences).format(rng.choice(NOUNS)),
    }[kind]


@dataclass(frozen=True)
class FieldTopic:
    """The words of a form with one text field. In a task, {0} stands for the value and {1} for the title."""

    kind: str
    titles: list[str]
    labels: list[str]
    buttons: list[str]
    tasks: list[str]
    collects: bool = False
    """Whether what is sent joins a list on the same page."""


def _topic(kind: str, titles: str, labels: str, buttons: str, tasks: str, collects: bool = False) -> FieldTopic:
    return FieldTopic(kind, _split(titles), _split(labels), _split(buttons), _split(tasks), collects)


LIST_TOPIC = _topic(
    "phrase",
    "shopping list|packing list|wish list|notes|reminders|ideas|agenda|checklist|errands|backlog",
    "New item|Add an entry|What's next?|Type here and press Enter|Item|Anything to remember?|New note|Title|Add…",
    "Add|Add item|Save|Create|+|Insert|Add to list",
    """Add {0} to my {1}|Put {0} on the {1}|Add {0}|Create an entry called {0}|Note down {0}|Add a new item: {0}|
    Please add {0} to the {1}|Make a new entry {0}|I need {0} on my {1}|Add the item {0} to this page""",
    collects=True,
)
FIELD_TOPICS = [
    LIST_TOPIC,
    _topic(
        "phrase",
        "catalogue|library|help centre|recipes|wiki|market",
        "Search|Search the site|What are you looking for?|Keywords|Find anything|Query",
        "Search|Go|Find|Look up",
        "Search for {0}|Look up {0}|Find {0} in the {1}|Search the {1} for {0}|Run a search for {0}",
    ),
    _topic(
        "email",
        "newsletter|waiting list|weekly digest|beta programme",
        "Email|Email address|Your email|you@example.com|Where should we write?",
        "Subscribe|Sign up|Join|Notify me|Count me in",
        "Subscribe with {0}|Sign {0} up for the {1}|Join the {1} as {0}|Subscribe {0} to the {1}|Register {0}",
    ),
    _topic(
        "sentence",
        "guest book|comments|chat|feedback|forum",
        "Message|Your comment|Say something|How did we do?|Write a reply|Feedback",
        "Post|Send|Reply|Publish|Send message",
        "Post {0}|Send the message {0}|Leave the comment {0}|Write {0} in the {1}|Say {0}|Reply with {0} and send it",
        collects=True,
    ),
    _topic(
        "person",
        "profile|guest list|account|team|check-in",
        "Name|Full name|Display name|Who is coming?|Your name|Nickname",
        "Save|Update|Register|Save changes|Rename",
        "Set the name to {0}|Change my name to {0}|Register as {0}|Enter {0} as the name|Save {0} as the name",
    ),
    _topic(
        "code",
        "vouchers|gift cards|order status|rewards",
        "Code|Voucher code|Reference|Enter your code|Promo code|Ticket number",
        "Apply|Redeem|Check|Verify|Track",
        "Apply the code {0}|Redeem {0}|Use code {0}|Check the reference {0}|Enter {0} and submit it|"
        "Type {0} in the box",
    ),
    _topic(
        "city",
        "weather|store finder|travel guide|world clock",
        "City|Location|Where to?|Town or postcode|Destination",
        "Show|Go|Get forecast|Find|Set",
        "Show the {1} for {0}|Set the city to {0}|Look up {0}|Check the {1} in {0}|Fill in {0} and send the form",
    ),
    _topic(
        "number",
        "meter reading|stock count|step log|room finder",
        "Amount|Quantity|How many?|Reading|Number",
        "Record|Submit|Log it|Update",
        "Record {0}|Set the number to {0}|Submit {0} as the {1}|Enter {0}|Log {0} for today",
    ),
]

# Its parts are drawn apart and seldom make sense together, so only the form's shape says what to do.
ANY_TOPIC = _topic(
    "jumble",
    "workshop|registry|studio|inbox|planner|journal|portal|toolbox|front desk|club house|board|console|kiosk",
    """Topic|Caption|Label|Headline|Your answer|Status|Folder name|Reason|Question|Username|Details|Text|Company|
    What happened?|Start typing…|Motto|Channel|Book title|Alias|Ingredient|Street|Enter a value|Skill|Memo""",
    """Go ahead|Launch|Book it|Request|Share|Translate|Generate|Upload|Ask|Vote|Pin it|Convert|Set up|Let's go|Run|
    Get started|File it|Claim|Invite|Sign|Enrol|Place|Keep|Commit|OK|Submit|Yes please|Calculate|Next step""",
    """Enter {0}|Submit {0}|Ask {0}|Share {0} with everyone|Set it to {0}|Create a folder named {0}|Translate {0}|
    Call it {0}|Invite {0} to the {1}|File {0} under the {1}|Change the text to {0}|Vote for {0}|Request {0}|
    Type {0} and submit|Answer with {0}|Please save {0} for me|Pin {0}|Use {0} as the label|Tell them {0}|
    In the {1}, write {0}|Could you put in {0}?|Fill in the form with {0} and send it|Make one titled {0}""",
)

FORM_FIELDS = {"Name": "person", "Email": "email", "City": "city", "Reference": "code", "Subject": "phrase"}
FORM_TASKS = _split("Fill in the form with {0}|Register with {0}|Submit {0}|Send a request with {0}|Use {0}, and save")
TICK_BOXES = _split("Remember me|Send me updates|I agree|Make it public|Urgent|Keep a copy")
EXTRAS = TICK_BOXES + _split(
    """Add insurance|Hide my name|Text me when it is ready|Include batteries|Repeat monthly|Large print|Call first|
    Share with the team|Round up for charity|Skip the intro|Track changes|Offset carbon|Pin to top|Two copies"""
)
SPARE_FIELDS = _split(
    """Comment|Nickname (optional)|Loyalty number|Department|Special requests|Tag|Coupon|Signature|Confirmation code|
    Deposit|Floor|Referred by|Anything else?|Order number|Tip|Budget line"""
)
BUTTON_PAIRS = [
    (send, other)
    for send, others in {
        "Submit": "Submit for review|Preview|Submit and print",
        "Continue": "Continue as guest|Finish later|Continue without extras",
        "Confirm": "Confirm by phone|Hold for a day|Confirm and share",
        "Save": "Save a copy|Save and close|Save as template",
        "Send": "Send later|Send quietly|Schedule",
        "Buy now": "Buy with points|Add to basket|Buy as a set",
        "Apply": "Apply to all|Apply once|Try it first",
    }.items()
    for other in _split(others)
]


def fact(rng: Random) -> str:
    """Draws a line of a page that gives a value, as `label: value`."""
    if rng.random() < 0.5:
        label = rng.choice(["Total", "Price", "Balance", "Fee", "Weight", "Points", "Estimate"])
        amount = f"{rng.choice(['', '$', '€'])}{rng.randint(2, 900)}{rng.choice(['', f'.{rng.randint(10, 99)}'])}"
        return f"{label}: {amount}"
    return f"{rng.choice(['Your code', 'Ticket', 'Member number', 'Case', 'Serial'])}: {value(rng, 'code')}"


@dataclass(frozen=True)
class ChoiceTopic:
    heading: str
    options: list[str]
    tasks: list[str]
    """Tasks that leave the choice open. {0} stands for a thing."""


def _choice(heading: str, options: str, tasks: str) -> ChoiceTopic:
    return ChoiceTopic(heading, _split(options), _split(tasks))


CHOICE_TOPICS = [
    _choice("Size", "Small|Medium|Large|Extra large|Kids|Tall fit", "Buy the {0}|Order the {0}|Get me the {0}"),
    _choice(
        "Colour", "Navy|Forest green|Black|Sand|Ruby red|Light grey", "Order the {0}|Purchase the {0}|Reserve the {0}"
    ),
    _choice(
        "Seat", "Window|Aisle|Middle|Extra legroom|Front row|Quiet coach", "Book a seat|Check me in|Finish the booking"
    ),
    _choice(
        "Payment",
        "Bank transfer|Credit card|Gift voucher|Cash|Invoice|Mobile wallet",
        "Pay for the {0}|Check out|Complete the purchase of the {0}|Place the order",
    ),
    _choice(
        "Plan", "Free|Basic|Family|Professional|Student|Team yearly", "Sign me up|Start a subscription|Renew my plan"
    ),
    _choice(
        "Time", "Morning|Lunchtime|Afternoon|Early evening|Late night|Weekend", "Book a visit|Schedule the {0} repair"
    ),
    _choice("Format", "PDF|Spreadsheet|Plain text|Web page|Image|Zip archive", "Export the {0}|Download the {0} file"),
    _choice(
        "Meal", "Vegetarian|Fish|Roast chicken|Vegan|Gluten free|No meal", "Reply to the invitation|Confirm my place"
    ),
    _choice(
        "Wrapping", "Plain box|Gift paper|Cloth bag|Recycled card|Ribbon|None", "Finish ordering the {0}|Send the {0}"
    ),
    _choice(
        "Room", "Single|Double|Twin beds|Sea view|Suite|Dormitory", "Book a room|Reserve a night|Make the reservation"
    ),
    _choice(
        "Contact by", "Phone call|Text message|Letter|Email|Video call|In person", "Ask about the {0}|Request a quote"
    ),
]
NAMING_A_CHOICE = _split(
    """{0} with {1}|{0}, {1} please|{0} and choose {1}|{0}. Use {1}.|{0} using {1}|{0} ({1})|Pick {1}, then {2}|
    {0}; I want {1} this time|{0} by {1}|With {1}, {2}|{0} and make it {1}|{0}, selecting the {1} option"""
)
REMARKS = _split("No, {0}|Use {0} instead|I prefer {0}|Not that one. Pick {0}.|{0} please|Choose {0}|I always want {0}")
LINK_TASKS = _split("Open {0}|Go to the {0} page|Click {0}|Show me {0}|Take me to {0}|Press {0}")
