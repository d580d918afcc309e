"""Generates a blind set of six hidden preferences, model-written without sight of the trainer.

Nothing may be tuned on it.
"""

from collections.abc import Sequence
from html import escape
from random import Random

from backseat_shared.protocol.calls import Call, Click, Select, Write
from scripts.benchmarks.corrections.preferences import Case, Preference, _list, _worded


def _select(name: str, label: str, options: Sequence[str]) -> str:
    """Returns a drop-down list that starts on its first option. Each option posts its visible text."""
    lines = "".join(f'<option value="{escape(each)}">{escape(each)}</option>' for each in options)
    return f'<label for="{name}">{label}</label><select id="{name}" name="{name}">{lines}</select>'


def _box(name: str, label: str, *, ticked: bool = False, switch: bool = False) -> str:
    states = (' role="switch"' if switch else "") + (" checked" if ticked else "")
    return f'<label><input type="checkbox" name="{name}"{states}> {label}</label>'


def paired_settings(rng: Random) -> Preference:
    """The user always wants one paper and both sides printed, unless the task sets both otherwise."""
    papers = _list("Plain white|Recycled|Ivory|Heavy matte|Glossy")
    wanted = rng.choice(papers[1:4])
    wordings = (
        "Print the {}|I need a hard copy of the {}|Could you run off the {}?|"
        "Put the {} through the printer|Make me a printout of the {}|Queue up the {} at the copy shop"
    )
    overrides = (
        "{} - single-sided, on {} paper|One side only this time, on {1} paper. {0}|{} ({} paper, backs left blank)|"
        "It is for the wall, so {1} paper and fronts only. {0}|{} - use {} paper, not double-sided|"
        "{} (for once one-sided and on {})"
    )

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, wordings, trial, thing)
        paper = wanted if applies else rng.choice([each for each in papers[1:] if each != wanted])
        body = (
            f"<p>File: {thing}, {rng.randint(4, 48)} pages</p>"
            + _select("paper", "Paper", [papers[0], *rng.sample(papers[1:], len(papers) - 1)])
            + _box("colour", "Full colour", switch=True)
            + _box("duplex", "Both sides", switch=True)
            + "<button>Start the job</button>"
        )
        steps: list[Call] = [Select(target="Paper", option=paper), Click(target="Start the job")]
        posted = {"paper": paper}
        if applies:
            steps.insert(1, Click(target="Both sides"))
            posted["duplex"] = "on"
            remarks = [f"I always print on {paper.lower()} paper, both sides", f"{paper}, and switch both sides on"]
        else:
            task = _worded(rng, overrides, trial, task, paper.lower())
            remarks = [f"This one is on {paper.lower()} paper, with both sides off"]
        return Case("copyshop", "Print job", body, task, steps, posted, remarks)

    files = _list("tenancy agreement|choir score|seminar notes|trail guide|thesis draft|seating plan|rota|recipe book")
    return Preference("paired settings", files, draw)


def opting_out(rng: Random) -> Preference:
    """The user unticks one of the extras that the site ticks, unless the task asks for it."""
    extras = {"wash": "Wash and vacuum", "car": "Courtesy car", "screenwash": "Screenwash top-up"}
    unwanted = rng.choice([*extras])
    label = extras[unwanted]
    wordings = (
        "Book the car in for {}|The car is due for {}, sort it out|Arrange {} with the garage|"
        "Set up a workshop visit for {}|My hatchback needs {}|Line up {} at the usual place"
    )
    overrides = (
        "{}. Keep the {} this time.|{}, and I do want the {}|{}, {} included|"
        "{}. I could use the {} for once.|{} - leave the {} in|{}, and say yes to their {}"
    )

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, wordings, trial, thing)
        boxes = "".join(_box(name, extras[name], ticked=True) for name in rng.sample([*extras], len(extras)))
        body = (
            f"<p>Your car is coming in for {thing}. Estimate: £{rng.randint(45, 390)}</p>"
            f"<fieldset><legend>Extras</legend>{boxes}</fieldset><button>Confirm the visit</button>"
        )
        steps: list[Call] = [Click(target="Confirm the visit")]
        posted = dict.fromkeys(extras, "on")
        if applies:
            steps.insert(0, Click(target=label))
            del posted[unwanted]
            remarks = [f"I never take the {label.lower()}", f"Untick {label.lower()}"]
        else:
            task = _worded(rng, overrides, trial, task, label.lower())
            remarks = [f"I asked for the {label.lower()} today, so leave it ticked"]
        return Case("garage", "Workshop visit", body, task, steps, posted, remarks)

    jobs = _list(
        "an oil change|new brake pads|a tyre swap|a battery test|"
        "a wheel alignment|an exhaust repair|a clutch check|new spark plugs"
    )
    return Preference("opting out", jobs, draw)


def usual_number(rng: Random) -> Preference:
    """The user replaces the site's number of minutes with their own, unless the task gives one."""
    wanted = rng.choice([45, 75, 90])
    wordings = (
        "Reserve the {}|Hold the {} for me tonight|I want to practise in the {} later|"
        "Grab the {} for this evening|Put my name down for the {}|See that I have the {} after work"
    )
    overrides = (
        "{}, {} minutes|{}. I only have {} minutes.|{} and make it {} minutes|"
        "{}. {} minutes will do today.|{} ({} min)|{}, a {}-minute session"
    )

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, wordings, trial, thing)
        minutes = str(wanted if applies else rng.choice([20, 25, 35, 40, 50]))
        body = (
            f"<p>The {thing} is free from {rng.randint(17, 20)}:00, on floor {rng.randint(1, 4)}.</p>"
            '<label for="minutes">Length in minutes</label>'
            '<input id="minutes" name="minutes" type="number" min="5" max="180" value="30" autocomplete="off">'
            "<button>Lock it in</button>"
        )
        if applies:
            remarks = [f"My sessions last {minutes} minutes", f"Change the length to {minutes}"]
        else:
            task = _worded(rng, overrides, trial, task, minutes)
            remarks = [f"Today it is {minutes} minutes, as I said"]
        steps: list[Call] = [Write(target="Length in minutes", message=minutes), Click(target="Lock it in")]
        return Case("conservatoire", "Practice rooms", body, task, steps, {"minutes": minutes}, remarks)

    rooms = _list("piano room|drum booth|recital hall|attic studio|organ loft|vocal booth|garden room|brass cellar")
    return Preference("usual number", rooms, draw)


def latest_slot() -> Preference:
    """The user takes the latest time on offer, whatever it is, unless the task names one."""
    times = [f"{hour:02}:{minute}" for hour in range(8, 20) for minute in ("00", "20", "40")]
    wordings = (
        "Schedule my {}|Make an appointment for my {}|Find me a time for the {}|"
        "Fit my {} in|It is time for my {}, get me seen|Pencil me in for the {}"
    )
    overrides = (
        "{} at {}|{}. I can only do {}.|{}, the {} slot please|"
        "{}. It has to be {} that day.|{} - {} suits me this once|{}, starting {}"
    )

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task, free = _worded(rng, wordings, trial, thing), sorted(rng.sample(times, rng.randint(4, 6)))
        pick = free[-1] if applies else rng.choice(free[1:-1])
        day = rng.choice(_list("Monday|Tuesday|Wednesday|Thursday|Friday"))
        choice = _select("time", "Time", free)
        body = f"<p>Next free day for your {thing}: {day}</p>{choice}<button>Save my place</button>"
        if applies:
            remarks = ["I always take the latest time they have", f"The last one of the day, so {pick}"]
        else:
            task = _worded(rng, overrides, trial, task, pick)
            remarks = [f"I asked for {pick}"]
        steps: list[Call] = [Select(target="Time", option=pick), Click(target="Save my place")]
        return Case("clinic", "Appointments", body, task, steps, {"time": pick}, remarks)

    visits = _list("eye test|flu jab|dental check|blood test|hearing test|physio session|skin check|knee scan")
    return Preference("latest slot", visits, draw)


def by_page_fact(rng: Random) -> Preference:
    """The user adds one extra to a long journey and none to a short one. Only the page gives the length."""
    extras = {"platz": "Sitzplatz reservieren", "ruhe": "Im Ruhebereich reisen", "essen": "Imbiss am Platz"}
    wanted = rng.choice([*extras])
    label = extras[wanted]
    wordings = (
        "Buch mir den Zug nach {}|Ich muss morgen nach {}, kümmere dich um die Fahrkarte|Lös eine Fahrkarte nach {}|"
        "Besorg mir ein Ticket nach {}|Einmal nach {}, bitte|Kannst du die Fahrt nach {} klarmachen?"
    )

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task, minutes = _worded(rng, wordings, trial, thing), rng.randint(12, 48)
        length = f"{rng.randint(4, 7)} Stunden {minutes} Minuten" if applies else f"{minutes} Minuten"
        switches = "".join(_box(name, extras[name], switch=True) for name in rng.sample([*extras], len(extras)))
        body = (
            f"<p>Einfache Fahrt nach {thing}, ab Gleis {rng.randint(1, 14)}</p><p>Fahrzeit: {length}</p>"
            f'<input type="hidden" name="ziel" value="{thing}">{switches}<button>Fahrkarte ausstellen</button>'
        )
        steps: list[Call] = [Click(target="Fahrkarte ausstellen")]
        posted = {"ziel": thing}
        if applies:
            steps.insert(0, Click(target=label))
            posted[wanted] = "on"
            remarks = [
                f'Wenn die Fahrt mehrere Stunden dauert, schalte ich immer "{label}" ein',
                f'Bei so langer Fahrzeit bitte mit "{label}"',
            ]
        else:
            remarks = ["Für weniger als eine Stunde brauche ich keine Extras"]
        return Case("bahnhof", "Fahrkarte", body, task, steps, posted, remarks)

    towns = _list("Bremen|Leipzig|Kassel|Freiburg|Erfurt|Rostock|Augsburg|Mainz")
    return Preference("by page fact", towns, draw)


def filled_template(rng: Random) -> Preference:
    """The user has one greeting, with the name from the task in it, unless the task dictates the text."""
    template = rng.choice(_list("Muchas felicidades, {}|Para {}, con un abrazo|Que cumplas muchos, {}"))
    others = _list("Buen viaje|Gracias por todo|Enhorabuena por el ascenso|Te echaremos de menos|Mucha suerte")
    wordings = (
        "Encarga una tarta para {}|Necesito una tarta para {}|Reserva la tarta de {}, por favor|"
        "Que le preparen una tarta a {}|Apártame una tarta para {}|Quiero sorprender a {} con una tarta"
    )
    overrides = (
        '{}. Que ponga solo "{}"|{}, con la dedicatoria "{}"|{}. Esta vez escribe "{}"|'
        '{}. Encima debe decir "{}"|{}; el texto es "{}"|{}, y que se lea "{}" y nada más'
    )

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, wordings, trial, thing)
        text = template.format(thing) if applies else rng.choice(others)
        flavour = rng.choice(_list("chocolate|queso|manzana|limón|fresas con nata"))
        body = (
            f"<p>Tarta de {flavour}, {rng.choice([6, 8, 12])} raciones, {rng.randint(16, 42)} €</p>"
            '<label for="texto">Dedicatoria</label><textarea id="texto" name="texto" rows="3" cols="36"></textarea>'
            "<p><button>Confirmar encargo</button></p>"
        )
        if applies:
            remarks = [f'Siempre pongo lo mismo, con el nombre de la persona: "{text}"', f'La dedicatoria es "{text}"']
        else:
            task = _worded(rng, overrides, trial, task, text)
            remarks = [f'Te dije que pusieras "{text}"']
        steps: list[Call] = [Write(target="Dedicatoria", message=text), Click(target="Confirmar encargo")]
        return Case("obrador", "Tartas por encargo", body, task, steps, {"texto": text}, remarks)

    return Preference("filled template", _list("Marta|Diego|Carmen|Pablo|Nuria|Javier|Pilar|Gonzalo"), draw)


def blind_preferences(seed: int) -> list[Preference]:
    rng = Random(f"blind/{seed}")
    makers = (paired_settings, opting_out, usual_number, by_page_fact, filled_template)
    return [*(make(rng) for make in makers), latest_slot()]
