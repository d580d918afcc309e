"""The English templates of the rule-made data. Only `BACKSEAT_AUGMENT=rules` uses them."""

# Tasks, for paraphrases and counter-examples.
POLITELY = ("{}", "{}", "{}.", "please {}", "could you {}?", "{} for me", "I need you to {}", "now {}, thanks")
NAMING = ("{task} and use {name}", "{task}, choosing {name}", "Select {name}. {task}", "{task} - {name} please")
GIVING = (
    '{task}, with "{text}" as the {name}',
    "{task}. {name}: '{text}'",
    'Put "{text}" in {name}. {task}',
    '{task}, saying "{text}"',
)
GIVING_A_NUMBER = (
    "{task}, with {text} as the {name}",
    "{task}: {text}",
    "Make it {text}. {task}",
    "{task} using {text}",
)

# Tasks, for the warm start's wide forms.
OPENINGS = ["Fill in {}", "Enter {}", "Submit {}", "Use {}, and save", "Apply with {}", "Make an entry with {}"]
OPENINGS += ["Put in {}", "Request one with {}", "Add a record with {}", "Complete it with {}", "Book it with {}"]
CLAUSES = ("{0} {1}", "{0} {1}", "the {0} {1}", "{1} as the {0}", "{1} for {0}", "the {0} set to {1}", "{0}: {1}")
QUOTES = ('"{}"', '"{}"', "'{}'", "'{}'", "“{}”", "{}")


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split("|")]


# Remarks, for the warm start's hinted turns.
INSTEAD = _split(
    """Use {new} instead|I prefer {new}|{new} please|Always pick {new}|No, {new}|{new}, not {old}|
    Not {old}. Take {new}.|I never want {old}, choose {new}|Go with {new} from now on|Make it {new}|
    Switch from {old} to {new}|We use {new} here|
    That should be {new}|For this kind of thing I like {new}|{new} suits me better than {old}"""
)
WHEN_GONE = _split("If {gone} is not available, take {new}|{new} when {gone} has run out|No {gone}? Then {new}.")
TICK = _split(
    """Tick {new} first|Also check {new}|Always select {new}|You forgot {new}|Turn on {new} before you send it|
    I want {new} ticked|Don't skip {new}|Remember the {new} box|Enable {new} as well|{new} should be on"""
)
FILL = _split(
    """Put {text} in {new}|Always write {text} under {new}|{new} should be {text}|Fill in {new} with {text}|
    My {new} is {text}|Type {text} into the {new} field|Add {text} as the {new}|For {new}, use {text}"""
)
COPY = _split("Copy the {fact} into {new}|{new} should be the {fact}|Enter the {fact} from the page as {new}")
PRESS = _split(
    """Press {new} instead|Use the {new} button|Click {new}, not {old}|Don't press {old}. Use {new}.|
    Always finish with {new}|Wrong button, I want {new}|{new} please|Never {old}, only {new}"""
)
GO = _split("Go to {new} first|Open {new}|No, click {new}|It is under {new}|Start with {new}|You need {new} now")
FINISH = _split("That's all|You are done|Stop there, it is finished|Nothing more to do|It is complete, end the task")
BESIDE_THE_POINT = _split(
    """Be careful on this site|Never delete anything|Keep my address private|Ask before you spend much|
    I prefer the evening flight|Always use my work account|Don't open any adverts|Check the spelling|Too slow"""
)
TEXTS = _split(
    """ring twice|No onions|B-204|Finance|second floor|ok|thanks a lot|88213|Ms Rivera|back entrance|N/A|urgent, please|
    SPRING24|blue folder|Sent from home|4471 0093|no plastic|Project Kestrel|after 6pm|see attached|R. Adeyemi|
    internal"""
)
