"""What the routes under /api take and give. The panel and the dashboard use them."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, Text
from backseat_shared.protocol.messages import Blank, Id, Keeping, Maker, Sentence, Values
from backseat_shared.protocol.observation import Box, Element


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError("that date is out of range") from error


Time = Annotated[datetime, AfterValidator(_in_utc)]
"""A time in a query. Without a zone it is in UTC."""


class Tally(Wire):
    name: str = Field(description="A day, a site or an adapter")
    tasks: int
    known: int = Field(description="The tasks whose outcome is known")
    successes: int
    corrections: int


class Makers(Wire):
    """How many of one day's turns each made."""

    day: str
    routine: int = 0
    local: int = 0
    endpoint: int = 0
    user: int = 0


class Progress(Wire):
    most_tasks: int = Field(description="Only the newest so many are counted")
    days: list[Tally]
    sites: list[Tally]
    adapters: list[Tally]
    makers: list[Makers] = Field(default_factory=list)


class TaskRow(Wire):
    id: Id
    task: str
    site: str
    started_at: datetime
    status: str
    taught: bool
    saved: bool
    adapter: str | None
    corrections: int
    success: bool | None


class SignalRow(Wire):
    source: str
    kind: str
    value: float | None
    reason: str
    hint: str | None


class TaughtLesson(Wire):
    text: str
    keep: Keeping
    replaced: bool


class Taught(Wire):
    """The last version of what the user showed or said at a moment: a proposal with their answer, or a turn alone."""

    turn_id: Id = Field(description="The turn at which it is shown")
    calls: list[Call]
    lines: list[str] = Field(description="Each call in plain words")
    remark: str | None
    lessons: list[TaughtLesson]


class TurnRow(Wire):
    id: Id
    actor: str
    outcome: str
    calls: list[Call]
    lines: list[str] = Field(description="Each call in plain words")
    marks: list[Box | None] = Field(description="Where each call aimed, in shares of the screenshot")
    feedback: list[str]
    remark: str | None
    url: str | None
    title: str | None
    screenshot: str | None
    elements: list[Element]
    prompt: str | None
    reply: str | None
    signals: list[SignalRow]
    revisits: list[str] = Field(description="What the user last said of it afterwards, in words")
    asked: str | None = Field(default=None, description="In a session, the messages that it replied to")
    next_state: str | None = Field(default=None, description="In a session, the messages that followed it")
    routine_id: Id | None = Field(default=None, description="Of the routine that made it in the model's place")
    routine: str | None = Field(default=None, description="That routine's name, unless it has been deleted")
    taught: Taught | None = None
    no_lesson: str = Field(default="", description="Why the remark or the correction that holds here made none")
    maker: Maker | None = None
    reasoning: str = Field(default="", description="What the model thought and said beside its calls")
    notes: list[str] = Field(default_factory=list, description="What it noted for later turns")


class Replay(Wire):
    id: Id
    task: str
    model: str
    status: str
    note: str | None
    saved: bool
    turns: list[TurnRow]
    signals: list[SignalRow] = Field(description="On its outcome")
    checked: bool = Field(default=False, description="It is done, and the state that a routine expected was seen")
    taught: bool = False


class LessonRow(Wire):
    id: Id
    episode_id: Id = Field(description="Of its task, also if it was taught afterwards")
    turn_id: Id = Field(description="The turn of that task at which it is edited")
    created_at: datetime
    site: str
    task: str
    text: str
    keep: Keeping
    replaced: bool
    superseded: bool = Field(default=False, description="A later edit of its turn has taken its place")


class RoutineRow(Wire):
    """Here and in its parts, a slot is written as [title]."""

    id: Id
    name: str = Field(description="The user's own, or else its sentence")
    sentence: str
    site: str
    created_at: datetime
    version: int = Field(description="The number of the one in use")
    parameters: list[Blank] = Field(description="Each with the value that it was shown with")
    writes: bool
    granted: bool = Field(description="This version runs without asking, also its irreversible steps")
    disabled: str = Field(description="Why it may not run, if it may not")
    checks: list[bool] = Field(default_factory=list, description="Whether the model alone got the last few right")


class StepRow(Wire):
    text: str
    constant: str | None = Field(description="The text, the option or the row that it always uses")
    writes: bool


class WordingRow(Wire):
    id: Id
    text: str
    fits: bool = Field(description="It gives just the parameters of the version in use, and so is recognised")


class VersionRow(Wire):
    number: int
    cause: str = Field(description="shown, imported, repaired or edited")
    created_at: datetime
    undone: bool
    episode_id: Id | None


class RunRow(Wire):
    id: Id
    started_at: datetime
    version: int
    state: Literal["running", "done", "failed", "partly", "unknown"]
    sent: list[int] = Field(description="The numbers of the steps that have written")
    episode_id: Id | None = Field(description="null if its task is not stored")
    task: str | None


class RoutineDetail(RoutineRow):
    start: str
    steps: list[StepRow]
    answers: bool = Field(description="It ends by reading an answer off the page")
    wordings: list[WordingRow]
    versions: list[VersionRow] = Field(description="Newest first")
    can_undo: bool
    runs: list[RunRow] = Field(description="The newest 50")


class Scheduling(Wire):
    routine_id: Id
    profile: Id = Field(description="Of the browser that is to run it")
    values: Values = Field(default_factory=dict)
    days: list[Annotated[int, Field(ge=0, le=6)]] = Field(min_length=1, max_length=7, description="Monday is 0")
    time: str = Field(pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$", description="By the computer's clock")


class ScheduleRow(Wire):
    id: Id
    routine_id: Id
    profile: Id
    task: str
    days: list[int]
    time: str
    next_at: datetime
    missed_at: datetime | None = Field(description="The time of the missed run that is on offer")
    refusal: str = Field(description="Why its last run did not begin")


class MissedAnswer(Wire):
    missed_at: Time = Field(description="As the user saw it, so that the answer cannot reach a later run")
    run: bool


class PracticeQuestion(Wire):
    text: str
    lines: list[str] = Field(default_factory=list, description="What it is about")
    choices: dict[str, str] = Field(description="The label of each answer, by its key")
    suggested: str | None = Field(default=None, description="The answer that `--yes` gives, if it gives one")


class PracticeState(Wire):
    """How the practice of one routine stands."""

    sites: list[str] = Field(description="Those of its sites that are opted in")
    reads: list[str] = Field(description="The approved request templates")
    note: str = Field(description="Why it is not being practised, if it cannot be")
    checks: list[bool] = Field(description="Whether the model alone got each check right, oldest first")
    is_running: bool
    is_busy: bool = Field(description="Another practice is running")
    question: PracticeQuestion | None
    question_id: int = Field(description="An answer names it, so that it cannot reach a later question")
    log: list[str] = Field(description="The last lines of its practice")
    when_idle: bool = Field(description="Approved routines are practised while the computer is idle")


class PracticeAnswer(Wire):
    question_id: int
    choice: str


class IdlePractice(Wire):
    on: bool


class Update(Wire):
    version: str
    made: datetime | None
    state: Literal["serving", "pinned", "accepted", "refused", "rolled back"]
    verdict: str
    losses: list[float]


class Training(Wire):
    updates: list[Update] = Field(description="Newest first, and last what the agent began from")
    practice: list[float] = Field(description="The share solved in each group of the newest run")


class Learned(Wire):
    version: str | None = Field(description="The newest adapter, if it has learned a correction of that task")


class Limits(Wire):
    quota_gb: float | None = None
    retention_days: float | None = None


class Storage(Limits):
    folder: str
    bytes: int
    fixed: list[str] = Field(description="The limits that an environment variable sets")


class Preset(Wire):
    name: str
    title: str
    address: str
    needs_key: bool
    advice: str


class FoundServer(Wire):
    provider: str
    title: str = Field(description="Of the server that is usually on that port")
    address: str
    models: list[str]


class Gpu(Wire):
    device: Literal["cuda", "mps"]
    name: str


class ModelState(Wire):
    state: Literal["loading", "trying", "ready"]
    name: str
    endpoint: str | None = Field(description="Its host")
    problem: str = Field(description="Why the last choice failed")
    usable: bool = Field(description="A task can be started")
    fixed: bool = Field(description="It was given by a flag or a variable")
    local_download_gb: float = Field(description="0 once the local model is on this computer")
    local_memory_gb: float
    presets: list[Preset] = Field(default_factory=list)
    address: str | None = Field(default=None, description="The endpoint's, without any secret")
    key: Literal["keyring", "memory"] | None = Field(default=None, description="Where a key from the panel is kept")
    first_run: bool = Field(default=False, description="The user has not chosen yet")
    has_torch: bool = Field(default=True, description="Without it, no local model runs and nothing is trained")
    gpu: Gpu | None = Field(default=None, description="One that has passed its self-check")
    on_gpu: bool = False


class ModelChoice(Wire):
    """With neither, the local model."""

    endpoint: str | None = Field(default=None, max_length=2000)
    model: str | None = Field(default=None, max_length=500)
    key: str | None = Field(default=None, max_length=2000, repr=False, description="Kept in the system's keyring")
    provider: str | None = Field(default=None, max_length=50, description="A preset, if the address does not tell")
    device: Literal["cuda", "mps"] | None = Field(default=None, description="For the local model, in place of the CPU")


class TourStep(Wire):
    title: str
    text: str
    task: str
    teach: bool


class TourState(Wire):
    url: str
    site: str
    steps: list[TourStep]
    done: int = Field(description="How many of the steps have worked")


class Exporting(Wire):
    what: Literal["turns", "adapter"]
    folder: str = Field(default="", max_length=2000, description="By default a new one among the user's downloads")


class Revision(Wire):
    calls: list[Call] = Field(default_factory=list, max_length=MAX_CALLS_PER_TURN)
    remark: Sentence | None = None


class LessonChange(Wire):
    keep: Keeping


class Naming(Wire):
    name: str = Field(max_length=200, description="Empty for the routine's sentence")


class Versioned(Wire):
    version: int = Field(description="The one that the user saw. If another is in use by now, the change is refused.")


class Granting(Versioned):
    granted: bool


class Reword(Wire):
    kind: Literal["reword"] = "reword"
    sentence: Sentence


class ChangeConstant(Wire):
    kind: Literal["change_constant"] = "change_constant"
    step: int = Field(description="Counted from 1")
    text: Text


class RemoveStep(Wire):
    kind: Literal["remove_step"] = "remove_step"
    step: int


class MakeParameter(Wire):
    kind: Literal["make_parameter"] = "make_parameter"
    step: int
    name: Id
    sentence: Sentence = Field(description="The new one, which has the [name] in it")


class MakeConstant(Wire):
    kind: Literal["make_constant"] = "make_constant"
    name: Id
    text: Text


RoutineChange = Annotated[
    Reword | ChangeConstant | RemoveStep | MakeParameter | MakeConstant, Field(discriminator="kind")
]


class Editing(Versioned):
    change: RoutineChange


class Saving(Wire):
    saved: bool


class Rollback(Wire):
    version: Id
    agent: Id | None = Field(default=None, description="By default the browser's")


class Agents(Wire):
    names: list[str] = Field(description="Of those that have chatted, and so not the browser's")


class Forgetting(Wire):
    episode_id: Id | None = None
    site: str | None = Field(default=None, max_length=2000)
    agent: Id | None = None
    everything: bool = False


class Notice(Wire):
    text: str
