"""The scripted expert of the generated applications. It goes by the page alone, so it can label any state."""

from urllib.parse import parse_qsl, urlsplit

from backseat_shared.prompt.context import Context
from backseat_shared.prompt.facts import facts_on
from backseat_shared.protocol.calls import AnswerDialog, AskUser, Call, Click, Done, GiveUp, PressKeys, Write, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from scripts.starter.filling import calls_to_fill
from scripts.starter.generated.goals import Goal
from scripts.starter.generated.site import Site

GIVE_UP: list[Call] = [GiveUp(reason="It cannot be done.")]


class NoLabel(Exception):
    """The expert knows no right step here."""


def _path_of(url: str) -> str:
    return urlsplit(url).path


class _Expert:
    def __init__(self, site: Site, goal: Goal, context: Context) -> None:
        self._site, self._goal, self._context, self._page = site, goal, context, context.observation
        self._here, self._query = _path_of(self._page.url), dict(parse_qsl(urlsplit(self._page.url).query))
        self._section, self._number, _ = site.locate(goal.path)

    def _link(self, *paths: str) -> list[Call]:
        """Clicks the link or the button that leads to the first of these paths that has one."""
        for path in paths:
            for each in self._page.elements:
                is_link = each.href and each.href.endswith(path) and _path_of(each.href) == _path_of(path)
                if is_link or (each.role == "button" and each.action.endswith(path) and path.endswith("/delete")):
                    return [Click(target=each.name)]
        return []

    def _unfold(self, is_of_record: bool) -> list[Call]:
        """Opens the record's menu of actions, or else the site's own menu."""
        menus: list[Call] = [Click(target=each.name) for each in self._page.elements if "collapsed" in each.marks]
        return menus[-1:] if is_of_record else menus[:1]

    def _with_key(self, key: str) -> Element | None:
        return next((each for each in self._page.elements if each.key == key), None)

    def _send(self) -> Call:
        if not (button := self._with_key("send")):
            raise NoLabel
        return Click(target=button.name)

    def _search(self, query: str) -> list[Call]:
        if box := self._with_key("q"):
            return [Write(target=box.name, message=query), PressKeys(keys=["Enter"])]
        return self._link("/s0")

    def _reach_record(self, verb: str) -> list[Call]:
        goal, section = self._goal, self._section
        assert section
        if calls := self._link(f"{goal.path}/{verb}" if verb else goal.path):
            return calls
        if self._here == goal.path:
            return self._unfold(True)
        if calls := self._link(goal.path):
            return calls
        if section is not self._site.main:
            return [] if self._here == section.path else self._link(section.path)
        return GIVE_UP if self._query.get("q") == goal.name else self._search(goal.name)

    def _fill(self) -> list[Call]:
        goal, section, site = self._goal, self._section, self._site
        assert section
        if self._here == goal.path:
            named = self._query.get("name") or self._query.get(section.subject.key)
            if named and named != goal.name:
                raise NoLabel
            return [*calls_to_fill(goal.values, self._page), self._send()]
        if section is site.main and section.has_list and site.design.creating == "by search":
            if self._query.get("q") != goal.name:
                return self._search(goal.name)
            return [Click(target=each.name) for each in self._page.elements if "/new?" in (each.href or "")]
        is_own_list = self._here == section.path
        links = [each for each in self._page.elements if each.href and each.href.endswith(goal.path)]
        return [Click(target=each.name) for each in links[-1:]] or ([] if is_own_list else self._link(section.path))

    def _edit(self) -> list[Call]:
        goal = self._goal
        if self._here != f"{goal.path}/edit":
            return self._reach_record("edit")
        if not all(map(self._with_key, goal.values)):
            raise NoLabel
        if goal.kind == "change":
            return [*calls_to_fill(goal.values, self._page), self._send()]
        field, text = self._with_key(goal.key), str(goal.values[goal.key])
        assert field
        edit = Write(target=field.name, message=text, passage=goal.old)
        return [edit if goal.old else Write(target=field.name, message=f"\n{text}", insert="end"), self._send()]

    def _answer(self) -> list[Call]:
        goal, section = self._goal, self._section
        assert section
        answer = str(section.records.get(self._number or 0, {}).get(goal.key, ""))
        if "\n" in answer:
            raise NoLabel

        def tells(page: Observation | None) -> bool:
            is_its_own = page is not None and _path_of(page.url).startswith(goal.path)
            lines = facts_on(page) if page and answer else []
            return any(answer in line and (is_its_own or goal.name in line) for line in lines)

        pages = [self._page, *(step.observation for step in self._context.history)]
        return [Done(response=answer)] if any(map(tells, pages)) else self._reach_record("")

    def _is_met(self) -> bool:
        goal = self._goal
        if goal.kind in ("open", "edit"):
            path = goal.path if goal.kind == "open" else f"{goal.path}/edit"
            earlier = [step.observation for step in self._context.history[1:] if goal.then and step.observation]
            return any(_path_of(page.url) == path and "?" not in page.url for page in [self._page, *earlier])
        if goal.kind == "search":
            return self._query.get("q") == goal.name
        path = {"fill": goal.path, "delete": f"{goal.path}/delete"}.get(goal.kind, f"{goal.path}/edit")
        writes = [record for where, record in self._site.writes if where == path]
        return any(all(str(value) in str(each[key]) for key, value in goal.values.items()) for each in writes)

    def _after_trouble(self) -> list[Call]:
        field = self._with_key(self._site.required)
        was_asked = any(call.name == "ask_user" for step in self._context.history for call in step.calls)
        if self._site.fault == "missing" and field and not was_asked:
            return [AskUser(question=field.name)]
        return GIVE_UP

    def _answer_dialog(self) -> list[Call]:
        step = self._context.history[-1]
        pressed = element_named(target_of(step.calls[-1]), step.observation or self._page)
        is_wanted = self._goal.kind == "delete" and pressed and pressed.action.endswith(f"{self._goal.path}/delete")
        return [AnswerDialog(accept=bool(is_wanted))]

    def next_calls(self) -> list[Call]:
        goal = self._goal
        if self._page.dialog:
            return self._answer_dialog()
        if self._site.fault:
            return self._after_trouble()
        if self._is_met():
            return next_calls(self._site, goal.then, self._context) if goal.then else [Done()]
        match goal.kind:
            case "impossible":
                return GIVE_UP
            case "search":
                return self._search(goal.name) if self._with_key("q") else []
            case "ask":
                return self._answer()
            case "fill":
                return self._fill()
            case "delete":
                return [self._send()] if self._here == f"{goal.path}/delete" else self._reach_record("delete")
            case "open" if self._number is None:
                section = self._section.path if self._section else goal.path
                return self._link(goal.path, section) or self._unfold(False)
            case "open" | "edit":
                return self._reach_record("" if goal.kind == "open" else "edit")
            case _:
                return self._edit()


def next_calls(site: Site, goal: Goal, context: Context) -> list[Call]:
    if not (calls := _Expert(site, goal, context).next_calls()):
        raise NoLabel
    return calls
