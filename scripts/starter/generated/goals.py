"""Draws a task for a generated application, as a sentence and as what the expert needs to know of it."""

from dataclasses import dataclass, field, replace
from random import Random

from scripts.starter.generated.site import Record, Section, Site
from scripts.starter.wording import as_said, clause_for, join_clauses, say, split_marks, subjects, value_of_sort

RECORD_KINDS = {"change": 5, "delete": 3, "ask": 4, "append": 2.5, "replace": 1, "open": 1, "edit": 0.5}
OTHER_KINDS = {"fill": 7, "link": 2, "search": 0.7, "blank": 0.5, "menu": 0.5, "impossible": 0.6}


@dataclass(frozen=True)
class Goal:
    kind: str
    sentence: str
    path: str = ""
    """Of the record, the section or the link that it is about."""
    name: str = ""
    """The record's name, or the query."""
    values: Record = field(default_factory=dict)
    key: str = ""
    """The field that is asked about or edited."""
    old: str = ""
    then: "Goal | None" = None


def _fill(section: Section, rng: Random) -> Goal:
    subject, path = section.subject, f"{section.path}/new" if section.has_list else section.path
    if rng.random() < 0.8:
        sentence, values = subject.word(rng.choice(subject.words["fill"]), rng)
    else:
        keys = {subject.key, *rng.sample([*subject.fields], rng.randint(1, min(4, len(subject.fields))))}
        values = {key: each.draw(rng) for key, each in subject.fields.items() if key in keys}
        specs = ((subject.fields[key], section.labels[key], value) for key, value in values.items())
        clauses = [clause_for(rng.choice([*f.said, label.lower()]), v, bool(f.options), rng) for f, label, v in specs]
        noun = rng.choice(subject.words["nouns"])
        opening = f"Change my {noun}" if subject.kind == "settings" else say("generic.goals.create", rng, noun=noun)
        sentence = join_clauses(opening, clauses, rng)
    return Goal("fill", sentence, path, str(values.get(subject.key, "")), values)


def _about_record(kind: str, section: Section, number: int | None, rng: Random) -> Goal | None:
    """Without a `number`, it names a record that does not exist."""
    subject = section.subject
    name = value_of_sort("name", rng) if number is None else section.name_of(number)
    record = section.records[number if number is not None else next(iter(section.records))]
    texts = [key for key, each in subject.fields.items() if not each.box and key != subject.key]
    long = [key for key in texts if subject.fields[key].long and record[key]]
    key = rng.choice(long if long and kind in ("append", "replace") else texts)
    slots = {"noun": rng.choice(subject.words["nouns"]), "record": name, "said": rng.choice(subject.fields[key].said)}
    goal = Goal(kind, "", f"{section.path}/{999 if number is None else number}", name, key=key)
    if kind in ("append", "replace") and not long:
        return None
    if kind in ("change", "ask") and rng.random() < 0.6:
        template = rng.choice(subject.words[kind])
        sentence, values = subject.word(template, rng, record=as_said(name, rng))
        return replace(goal, sentence=sentence, values=values, key=split_marks(template)[2])
    if kind == "change":
        key = subject.key if rng.random() < 0.25 else key
        value = str(subject.fields[key].draw(rng))
        sentence = say(f"generic.goals.{'rename' if key == subject.key else 'set'}", rng, **slots, value=value)
        return replace(goal, sentence=sentence, values={key: value})
    if kind == "append":
        slots["text"] = text = str(subject.fields[key].draw(rng))
        goal = replace(goal, values={key: text})
    if kind == "replace":
        words = str(record[key]).split("\n")[0].split()
        start = rng.randrange(len(words))
        slots["old"] = " ".join(words[start : start + rng.randint(1, 3)]).strip(".,!?:;")
        slots["new"] = value_of_sort(rng.choice(["phrase", "number", "date", "tag"]), rng)
        if not slots["old"] or str(record[key]).count(slots["old"]) != 1:
            return None
        goal = replace(goal, values={key: slots["new"]}, old=slots["old"])
    return replace(goal, sentence=say(f"generic.goals.{kind}", rng, **slots))


def _about_site(kind: str, site: Site, section: Section, rng: Random) -> Goal | None:
    noun = rng.choice(section.subject.words["nouns"])
    if kind == "link":
        number = rng.randrange(len(site.links))
        label, control = site.links[number]
        sentence = rng.choice(control.goals) if rng.random() < 0.9 else say("generic.goals.click", rng, label=label)
        return Goal("open", sentence, f"/c{number}")
    if kind == "menu":
        return Goal("open", say("generic.goals.menu", rng, noun=noun, menu=section.words["menu"].lower()), section.path)
    if kind == "impossible":
        subject = rng.choice([each for each in subjects() if each.id not in {s.subject.id for s in site.sections}])
        return Goal(kind, subject.word(rng.choice(subject.words["fill"]), rng)[0])
    if not site.main.has_list or not section.has_list:
        return None
    if kind == "blank":
        is_linked = site.design.creating != "by search"
        return Goal("open", say("generic.goals.blank", rng, noun=noun), f"{section.path}/new") if is_linked else None
    query = value_of_sort(rng.choice(["tag", "name", "phrase", "person"]), rng)
    return Goal(kind, say("generic.goals.search", rng, query=query), name=query)


def _draw_record(section: Section, rng: Random) -> int:
    """Prefers a record whose name is not another's with a number after it, which no reader could tell from a value."""
    names = [*map(section.name_of, section.records)]
    weights = [0.15 if any(name.startswith(f"{other} ") for other in names) else 1 for name in names]
    return rng.choices([*section.records], weights)[0]


def draw_goal(site: Site, rng: Random, path: str = "") -> Goal:
    """Draws a task. Most of those for a `path` are about what that page shows."""
    here, number, verb = site.locate(path)
    while True:
        section = here if here and rng.random() < 0.9 else site.main
        weights = OTHER_KINDS | (RECORD_KINDS if section.has_list and section.records else {})
        if here and (verb == "new" or not here.has_list):
            weights["fill"] *= 12 if verb == "new" else 3
        elif number is not None:
            weights |= {"fill": 1} | {"edit": {"change": 25, "append": 14, "replace": 5}, "": {"ask": 12}}.get(verb, {})
        kind, goal = rng.choices([*weights], [*weights.values()])[0], None
        if kind == "fill":
            goal = _fill(section, rng)
        elif kind not in RECORD_KINDS:
            goal = _about_site(kind, site, section, rng)
        elif section.has_list and section.records:
            chosen = number if number in section.records and rng.random() < 0.85 else _draw_record(section, rng)
            goal = _about_record(kind, section, None if rng.random() < 0.06 else chosen, rng)
        if goal:
            return goal


def followed_by_link(goal: Goal, site: Site, rng: Random) -> Goal:
    """Adds a second step to the task, so that what has just been done is not all of it."""
    second = _about_site("link", site, site.main, rng)
    assert second
    sentence = say("generic.goals.then", rng, first=goal.sentence.rstrip(".!?"), second=second.sentence)
    return replace(goal, sentence=sentence, then=second)
