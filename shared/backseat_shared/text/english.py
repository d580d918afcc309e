"""The English word lists by which code reads a task, a remark or a page. In another language they find nothing.

The guards' words cover several languages, and stay with the guards. The trainer's templates are in `augment/`.
"""

import re

FILLERS = frozenset(
    re.findall(r"\w+", "a an and as at by for from i in is it me my of on or the this to with you your")
)
STOP_WORDS = FILLERS | frozenset(
    re.findall(
        r"\w+",
        """about all also am any are be been but can could did do does each has have he her here his how if into its
        may no not our out please s she should so than that their them then there these they those until up us was we
        were what when where which who will would""",
    )
)
FAMILIES = (
    "order buy purchase checkout",
    "book reserve reservation schedule",
    "pay settle transfer",
    "add create new make",
    "send submit file post",
    "find search look",
    "open show view",
    "delete remove",
    "change edit update rename",
    "reply answer respond",
    "download export",
    "rent hire borrow",
    "register enrol subscribe join",
)
"""Verbs that ask for the same deed."""
VAGUE_WORDS = "get go need want like just now today thanks help one some"
ASKED_FOR_BY = {
    "code": "code number reference id pin key token password voucher coupon phone serial",
    "address": "email mail address link url contact",
    "price": "price prices cost costs much total amount fee pay cheapest balance owe",
    "date": "when date day time deadline",
    "name": "who whom name person where",
    "number": "many number count quantity",
}
"""The words by which a task asks for each kind of value."""
NEGATION = re.compile(
    r"\b(not|never|no \w+|without|avoid|skip|stop|wrong|un(tick|check|select)|off|remove|hate|instead of|than)\b"
    r"|n['\u2019]t\b",
    re.IGNORECASE,
)
"""Finds words by which a remark forbids or takes back something."""
CONDITION = re.compile(r"\b(?:if|when|whenever|for)\b([^,.;]*)", re.IGNORECASE)
"""Finds a condition in a remark, such as "if it is urgent", and captures its clause."""
TASK_IS_OVER = re.compile(
    r"(that( is|'s| was| will be|'ll be) (it|all|enough|everything)|that( will|'ll) do|all done"
    r"|(you|we)( are|'re| have|'ve) (already )?(done|finished)|nothing (else|more|left) to do"
    r"|(the task|the job) is (already )?(done|finished|complete|over))( now| here| already)?"
)
COURTESY = re.compile(r"(ok|okay|good|great|perfect|no|yes|stop|thanks|thank you|)")
"""Matches a clause that asks for nothing, such as "thanks", or an empty one."""
SOLD_OUT = re.compile(r"\W*\b(sold out|out of stock|unavailable|not available|fully booked|none left)\b\W*", re.I)
COMPLAINT = re.compile(
    r"^(error|oops|sorry)\b|\b(is|are) (required|invalid|incorrect|not valid)\b|^invalid\b|\bmust (be|have|not)\b"
    r"|\bplease (correct|fix|enter a|fill|select an?|choose an?)\b|\b(went wrong|could not be|already exists)\b",
    re.IGNORECASE,
)
"""Finds a page's error message, such as a form's "Name is required"."""
UNDO = re.compile(r"(undo|revert)\b", re.IGNORECASE)
