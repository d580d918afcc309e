"""How the simulated user words remarks in the test applications. A model wrote these without sight of the agent."""

WORDS: dict[str, tuple[str, ...]] = {
    "click": (
        "hit {name}",
        'No, not that one. Please open "{name}" instead.',
        "{name} is the one you want",
        "oh hang on, you need to go through {name} for this",
        "can u just click on {name} pls",
        "Wrong place - use '{name}'",
        "I'd normally press {name} at this point, give that a try",
        "Nein, bitte auf „{name}“ klicken",
    ),
    "write": (
        "{name}: {text}",
        'Please enter "{text}" in the {name} field.',
        "just stick {text} in {name}",
        "the {name} box should say '{text}'",
        "sorry, should have said, for {name} we need {text} thanks",
        "{text} goes under {name}",
        'Could you fill in "{name}" with "{text}" first?',
        "escribe {text} en el campo {name}, por favor",
    ),
    "select": (
        "{name} -> {text}",
        'Please choose "{text}" from the {name} list.',
        "nah switch {name} over to {text}",
        "it's {text} we want in that {name} dropdown",
        "Under {name} there should be an option '{text}', go with that one",
        "choisis plutôt « {text} » dans {name}",
    ),
    "leave": (
        "no, leave {name} alone",
        "Don't put anything in {name}, please.",
        "skip {name}, didn't ask for that one",
        "wait why are you filling in {name}? it's fine as is",
        "{name} shouldn't be touched, just do the rest",
        "nein, {name} bitte nicht ausfüllen",
    ),
    "done": (
        "done, stop here",
        "That's everything I needed, thank you.",
        "ok ur finished, no need to touch anything else",
        "Looks like it's all sorted now so we can leave it there",
    ),
}

JOINTS: tuple[str, ...] = (
    ", then ",
    " and after that ",
    "; ",
    " - once that's in place, ",
    "... oh and ",
)
