"""How the simulated user words remarks in the test applications. A model wrote these without sight of the agent."""

WORDS: dict[str, tuple[str, ...]] = {
    "click": (
        "click {name}",
        'No, hit "{name}" instead',
        "Could you open {name} please?",
        "{name} is the one you want",
        "not that one, go to '{name}'",
        "I think you need to press “{name}” here",
        "just use {name} pls",
        "Haz clic en {name}, por favor",
    ),
    "write": (
        "type {text} in {name}",
        'Please put "{text}" into the {name} field',
        "{name}: {text}",
        "no, {name} should be '{text}'",
        "Can you fill in “{name}” with “{text}”?",
        "{text} goes in the {name} box",
        "for {name} just enter {text} thx",
        'Bitte bei {name} "{text}" eintragen',
    ),
    "select": (
        "pick {text} for {name}",
        'Please choose "{text}" from the {name} dropdown',
        "set {name} to {text}",
        "wrong option, under {name} I want '{text}'",
        "it should be “{text}” in the {name} list",
        "Dans {name}, choisis plutôt {text}",
    ),
    "done": (
        "done",
        "That's everything, thanks!",
        "you can stop here, it's finished",
        "ok we're all set, nothing else to do",
    ),
}

JOINTS: tuple[str, ...] = (
    ", then ",
    " and ",
    ". After that, ",
    "; ",
    "... oh and next ",
)
