"""A signed-in site that writes in five ways, and logs every request that reaches it."""

import contextlib
import json
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from backseat_backend.harness.local_site import serving_in_a_thread

SESSION, CSRF = "s3cr3t-session-4471", "k9Qz7Lm2Xw4Rt8Vb1Nc6Hy3J"
MEMBERS = ("Ada Byron", "Grace Hopper", "Alan Turing", "Edsger Dijkstra")

_BOARD = """<h1>Board</h1><ul></ul><label>Notice <input></label><button>Post</button><script>
const ask = (query, variables) => fetch("/graphql", {method: "POST", headers: {"content-type": "application/json"},
  body: JSON.stringify({query, variables})}).then((each) => each.json());
const load = () => ask("query Notices { notices }").then(({data}) => {
  document.querySelector("ul").innerHTML = data.notices.map((each) => `<li>${each}`).join(""); });
document.querySelector("button").onclick = () => ask("mutation Post($text: String) { post(text: $text) }",
  {text: document.querySelector("input").value, key: crypto.randomUUID()}).then(load);
load();</script>"""
_VAULT = """<script>fetch("/refresh", {method: "POST", body: JSON.stringify({token: localStorage.token ?? "0"})})
  .then((each) => each.json()).then(({token}) => {
    token ? localStorage.token = token : localStorage.clear();
    document.body.innerHTML = token ? "<form method=post><label>Word <input name=w></label><button>Keep</button></form>"
      : "<form><input name=user><input type=password name=p><button>Sign in</button></form>"; });</script><body>"""
_MOTTO = """<h1>Motto</h1><label>Motto <input></label><script>let timer;
document.querySelector("input").oninput = ({target}) => { clearTimeout(timer);
  timer = setTimeout(() => fetch("/motto", {method: "PUT", body: JSON.stringify({text: target.value})}), 200); };
</script>"""


@dataclass
class Club:
    origin: str = ""
    session: str = SESSION
    emails: dict = field(default_factory=lambda: dict(enumerate(f"{n.split()[0].lower()}@old.test" for n in MEMBERS)))
    notices: list = field(default_factory=lambda: ["Welcome"])
    token: int = 0
    """Each may be used once."""
    extra: str = ""
    """Markup that the list of members gets as well."""
    log: list = field(default_factory=list)
    writes: list = field(default_factory=list)

    def _members(self):
        rows = "".join(
            f"<tr><td><a href=/members/{number}>{MEMBERS[number]}</a><td>{escape(email)}"
            f"<td><a href=/expel/{number}>Expel</a>"
            for number, email in self.emails.items()
        )
        return f"<h1>Members</h1><a href=/board>Board</a> <a href=/logout>Log out</a><table>{rows}</table>{self.extra}"

    def _member(self, number):
        return (
            f"<h1>{MEMBERS[number]}</h1><form method=post><input type=hidden name=csrf value={CSRF}>"
            f"<label>Email <input name=email value='{escape(self.emails[number])}'></label>"
            "<label><input type=checkbox name=admin> Admin</label><button>Save</button></form>"
        )

    def _write(self, *what, then="/"):
        self.writes.append(what)
        return 303, then

    def answer(self, method, path, fields):
        """Returns a status, and a page, some data or the address to go on to."""
        match method, *path.strip("/").split("/"):
            case "GET", "":
                return 200, self._members()
            case "GET", "members", number:
                return 200, self._member(int(number))
            case "POST", "members", number:
                self.emails[int(number)] = fields["email"]
                return self._write("email", number, fields["email"], then="/saved")
            case "GET", "saved":
                return 200, "<h1>Thank you</h1><p class=success>The change was saved.</p>"
            case "GET", "expel", number:
                self.emails.pop(int(number))
                return self._write("expel", number)
            case "GET", "board":
                return 200, _BOARD
            case "POST", "graphql":
                if fields["query"].startswith("mutation"):
                    self.notices.append(fields["variables"]["text"])
                    self._write("notice")
                return 200, {"data": {"notices": self.notices}}
            case "GET", "vault":
                return 200, _VAULT
            case "POST", "refresh":
                self.token = self.token + 1 if fields["token"] == str(self.token) else -1
                return 200, {"token": str(self.token)} if self.token > 0 else {}
            case "GET", "motto":
                return 200, _MOTTO
            case "GET", "minutes":
                text = "The club met on Monday, and all were there.\nThe fee stays as it is.\n"
                return 200, f"<form method=post><label>Minutes <textarea name=m>{text}</textarea></label><button>Keep"
            case "GET", "join":
                return 200, "<h1>Join</h1><form method=post><label>Name <input name=name></label><button>Next</button>"
            case "POST", "join":
                return self._write("applicant", fields["name"], then="/join/town")
            case "GET", "join", "town":
                name = next(each[1] for each in reversed(self.writes) if each[0] == "applicant")
                return 200, (
                    f"<h1>Where does {escape(name)} live?</h1><form method=post>"
                    f'<input type=hidden name=csrf value="{CSRF}">'
                    "<label>Town <input name=town></label><button>Join</button></form>"
                )
            case "GET", "favicon.ico":
                return 404, ""
        return self._write(method, path, then="/saved")


@contextlib.contextmanager
def club_site():
    club = Club()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            path, cookie = urlsplit(self.path).path, None
            club.log.append(f"{self.command} {self.path}")
            if path == "/login":
                status, content = 200, "<form><input name=user><input type=password name=p><button>Sign in</button>"
                cookie = f"session={club.session}; HttpOnly; Path=/" if "p=open" in self.path else None
            elif f"session={club.session}" not in (self.headers["Cookie"] or ""):
                status, content = 303, "/login"
            else:
                fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
                status, content = club.answer(self.command, path, fields)
            self.send_response(status)
            is_data = isinstance(content, dict)
            self.send_header("Content-Type", "application/json" if is_data else "text/html; charset=utf-8")
            for name, value in (("Location", status == 303 and content), ("Set-Cookie", cookie)):
                if value:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(
                (json.dumps(content) if is_data else f"<!doctype html><title>Club</title>{content}").encode()
            )

        do_GET = do_POST = do_PUT = respond

        def log_message(self, *_):
            pass

    with serving_in_a_thread(Handler) as club.origin:
        yield club
