"""The project's nouns, as they are stored. A change here needs a migration."""

import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, TypeAdapter
from sqlalchemy import JSON, ColumnElement, Dialect, Enum, Index, TypeDecorator, func, true
from sqlmodel import Field, SQLModel, col

from backseat_shared.prompt.conversation import Message, in_words, text_of
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.rationale import Rationale
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Maker, Usage
from backseat_shared.protocol.observation import Observation
from backseat_shared.protocol.status import CallStatus, statuses_of
from backseat_shared.routines.approval import Approval
from backseat_shared.routines.routine import Routine

BROWSER_AGENT = "browser"
SHORT_ID = 8
"""The number of an id's characters that are shown, which is enough to name its row."""
RETOLD = "+"
"""In a lineage, it joins a turn's id to that of the newest feedback on it, so that later feedback is news."""


class EpisodeStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"  # ended by `done`, whether or not the task was truly solved
    FAILED = "failed"  # out of turns, or the browser or the model gave out
    STOPPED = "stopped"  # by the user


class Actor(StrEnum):
    POLICY = "policy"
    USER = "user"
    DEMONSTRATOR = "demonstrator"  # a script that knows the answer


class Outcome(StrEnum):
    OPEN = "open"  # not decided yet, or the user is still at it
    ALLOWED = "allowed"  # the user allowed it, or did the same themselves
    UNATTENDED = "unattended"  # performed without asking, which is no praise
    CORRECTED = "corrected"  # the user did something else
    REJECTED = "rejected"  # the user turned it down, with a remark or without
    WITHDRAWN = "withdrawn"  # paused or stopped before an answer
    MALFORMED = "malformed"  # the reply held no valid call
    SHOWN = "shown"  # the user's own calls: a correction, to be learned
    NOTED = "noted"  # no example: the user's remark, secret or repeat of a proposal, a slip in a script, a bare note


class Source(StrEnum):
    """Of a signal. Each outranks those below it."""

    USER = "user"
    PAGE = "page"  # what the page did, read by rule
    JUDGE = "judge"


class Question(StrEnum):
    """What a judge is asked about."""

    TURN = "turn"
    OUTCOME = "outcome"


class Keep(StrEnum):
    """What the user wants of a lesson."""

    ALWAYS = "always"
    ONCE = "once"  # for the rest of its episode, and never trained on
    DISCARD = "discard"


class Standing(StrEnum):
    ACCEPTED = "accepted"
    REFUSED = "refused"  # by the gate; its weights were not kept
    ROLLED_BACK = "rolled back"


class GroupState(StrEnum):
    VOID = "void"  # fewer than two of its episodes could be scored
    FLAT = "flat"  # they all did alike, so there is nothing to learn
    READY = "ready"
    BATCHED = "batched"  # it waits for the trainer
    TRAINED = "trained"
    REFUSED = "refused"  # its update, by the gate
    STALE = "stale"  # its adapter was too old by then, or training had been switched off for its site


class RunState(StrEnum):
    RUNNING = "running"
    DONE = "done"  # its last expected state was seen
    FAILED = "failed"  # or stopped, before it had sent anything
    PARTLY = "partly"  # it sent a write, and then failed or was stopped
    UNKNOWN = "unknown"  # it was cut short while a write was on its way


class Typed(TypeDecorator[Any]):
    """A JSON column that holds pydantic values."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind
        self._adapter = TypeAdapter(kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


def _json(kind: Any) -> Any:
    return Typed(kind)


def _word(kind: type[StrEnum]) -> Any:
    return Enum(kind, native_enum=False, length=32, values_callable=lambda words: [*map(str, words)])


def among(column: Any, values: Collection[str] | None) -> ColumnElement[bool]:
    """Returns the condition that the column has one of the values. With None it holds for every row."""
    return true() if values is None else col(column).in_(values)


def of_agent(agent: str) -> ColumnElement[bool]:
    """Filters episodes by agent without using that index, through which SQLite would walk all of the agent's."""
    return func.coalesce(Episode.agent, "") == agent


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


class Agent(SQLModel, table=True):
    """One that chats with the backend, and has an adapter and a history of its own."""

    name: str = Field(primary_key=True)
    model: str


class Exchange(BaseModel):
    """What a turn of a session has in place of a page."""

    digest: str  # of the request, by which a retry is known
    pictures: list[str] = []  # all that its messages and its next state name
    alternatives: list[list[tuple[int, float]]] = []  # to each token, if the request asked for them
    next_state: list[Message] = []


class Episode(SQLModel, table=True):
    """One attempt at one task, or one session of an agent."""

    __table_args__ = (
        Index("ix_episode_session", "agent", "session"),
        Index("ix_episode_open", "status", "agent"),
        Index("ix_episode_agent", "agent", "started_at"),
    )

    id: str = Field(default_factory=new_id, primary_key=True)
    agent: str = BROWSER_AGENT
    task: str
    model: str
    profile: str | None = None
    source: str | None = None  # a generated task's kind and seed
    status: EpisodeStatus = Field(default=EpisodeStatus.RUNNING, sa_type=_word(EpisodeStatus))
    answer: str | None = None
    error: str | None = None
    reward: float | None = None  # from the page's own checker, where there is one
    started_at: datetime = Field(default_factory=now, index=True)
    ended_at: datetime | None = None
    files: list[str] = Field(default_factory=list, sa_type=JSON)  # the names of its attachments, never their content
    sites: list[str] = Field(default_factory=list, sa_type=JSON)  # of the pages and frames that it saw
    taught: bool = False  # the user did all of it, to show how
    extracted: int = Field(default=0, index=True)  # the version of the rules that its signals are from, or 0
    judged_by: str | None = None  # the judge that has been asked about it
    practise: bool = False  # the user has marked its task for practice
    revisits: str | None = Field(default=None, index=True)  # the past turn that this episode corrects
    saved: bool = Field(default=False, index=True)  # the panel offers its task again
    session: str | None = None  # the id that its agent gave it
    checked: bool = False  # it is done, and the state that a routine expected was seen
    compiled: bool = False  # a routine has been made of it, or could not be
    private: bool = False  # it met a site with storing switched off, and nothing after that is stored
    follows: str | None = None  # the episode whose task this one's task quotes
    cause: str | None = None  # why it failed, as one of the agent loop's `Cause`s
    routine: str | None = None  # the id of the routine that ran it, which may have been deleted since
    allowed: list[str] = Field(default_factory=list, sa_type=JSON)  # the other sites that the user let it use


class Turn(SQLModel, table=True):
    """One reply of the policy, or one stretch of the user's doing, with the state before and after it."""

    id: str = Field(default_factory=new_id, primary_key=True)
    episode_id: str = Field(foreign_key="episode.id", index=True, ondelete="CASCADE")
    position: int
    actor: Actor = Field(sa_type=_word(Actor))
    outcome: Outcome = Field(default=Outcome.OPEN, sa_type=_word(Outcome), index=True)
    corrects: str | None = None  # the proposed turn that this one replaced
    calls: list[Call] = Field(default_factory=list, sa_type=_json(list[Call]))
    feedback: list[str] = Field(default_factory=list, sa_type=JSON)
    statuses: list[CallStatus] = Field(default_factory=list, sa_type=_json(list[CallStatus]))  # see `results`
    remark: str | None = None
    events: list[str] = Field(default_factory=list, sa_type=JSON)  # the ids of those that it was derived from
    seconds: float = 0.0  # spent thinking and acting, not waiting for the user
    created_at: datetime = Field(default_factory=now)

    # What the model read and wrote. The tokens are the sampled ones: encoding `reply` anew may give others.
    messages: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    hints: list[Hint] = Field(default_factory=list, sa_type=_json(list[Hint]))  # the lessons that were recalled
    routine: str | None = None  # the id of the routine that made this turn in the model's place
    reply: str | None = None
    rationale: Rationale | None = Field(default=None, sa_type=_json(Rationale))
    by_endpoint: bool = False
    usage: Usage | None = Field(default=None, sa_type=_json(Usage))  # at the endpoint
    adapter: str | None = None
    grammar: str | None = None
    temperature: float | None = None
    prompt_token_ids: list[int] = Field(default_factory=list, sa_type=JSON)
    token_ids: list[int] = Field(default_factory=list, sa_type=JSON)
    logprobs: list[float] = Field(default_factory=list, sa_type=JSON)

    # The page, for agents that have one. Screenshots are files, named here by their hash.
    observation: Observation | None = Field(default=None, sa_type=_json(Observation))
    screenshot: str | None = None
    next_observation: Observation | None = Field(default=None, sa_type=_json(Observation))
    next_screenshot: str | None = None

    exchange: Exchange | None = Field(default=None, sa_type=_json(Exchange))

    @property
    def results(self) -> list[CallStatus]:
        """The status of each line of feedback, also for a turn that was stored without them."""
        return statuses_of(self.feedback, self.statuses)

    @property
    def maker(self) -> Maker:
        if self.actor == Actor.USER:
            return "user"
        return "routine" if self.routine else "endpoint" if self.by_endpoint else "local"

    @property
    def prompt(self) -> str | None:
        """The text that the model read, if one did."""
        if self.exchange or any(each.get("role") == "assistant" for each in self.messages):
            return in_words(self.messages)
        return "\n\n".join(filter(None, map(text_of, self.messages))) or None


class Event(SQLModel, table=True):
    """A message from the user, exactly as it came. The user's turns are derived from these."""

    id: str = Field(primary_key=True)
    episode_id: str = Field(foreign_key="episode.id", index=True, ondelete="CASCADE")
    payload: dict[str, Any] = Field(sa_type=JSON)
    created_at: datetime = Field(default_factory=now)


class Signal(SQLModel, table=True):
    """Something that speaks for or against a turn, or a whole episode. It can be drawn again from those."""

    id: str = Field(default_factory=new_id, primary_key=True)
    episode_id: str = Field(foreign_key="episode.id", index=True, ondelete="CASCADE")
    turn_id: str | None = Field(default=None, index=True)  # None for the episode's outcome
    source: Source = Field(sa_type=_word(Source))
    kind: str
    value: float | None = None  # for a turn -1, 0 or 1; for an outcome 0 or 1; None for a bare hint
    hint: str | None = None  # what would have made the turn right
    reason: str
    judge: str | None = None
    created_at: datetime = Field(default_factory=now)


class Summary(SQLModel, table=True):
    """An episode in figures, so that charts and lists need not read its turns. It outlives the episode's pruning."""

    __table_args__ = (Index("ix_summary_site", "site", "started_at"), Index("ix_summary_agent", "agent", "started_at"))

    episode_id: str = Field(primary_key=True)
    started_at: datetime = Field(index=True)
    agent: str = BROWSER_AGENT
    site: str  # where it began
    adapter: str | None = None
    turns: int
    corrections: int  # the proposals that the user replaced or turned down, at the time or later
    success: bool | None = None  # by the user, a checker or a trusted judge; or False if the agent failed
    makers: dict[str, int] = Field(default_factory=dict, sa_type=JSON)  # how many turns with calls each `Maker` made


class Trace(SQLModel, table=True):
    """What is left of a pruned episode, turn or batch, or of a deleted routine, so that forgetting can still follow it.

    It says that `id` came from that episode, or saw those sites. An episode and a routine also name themselves.
    """

    id: str = Field(primary_key=True)
    episode_id: str = Field(primary_key=True)
    sites: list[str] = Field(default_factory=list, sa_type=JSON)


class Forgotten(SQLModel, table=True):
    """The random id of something that is gone. No adapter that learned from it, and no copy of it, may be stored."""

    id: str = Field(primary_key=True)


class Export(SQLModel, table=True):
    """A folder that `export` wrote, so that forgetting can reach it."""

    id: str = Field(default_factory=new_id, primary_key=True)
    folder: str
    digest: str  # of its main file, by which it is known to be as we left it
    holds: list[str] = Field(default_factory=list, sa_type=JSON)  # a dataset's episodes, or an adapter's lineage
    stale: list[str] = Field(default_factory=list, sa_type=JSON)  # those of them that forgetting has yet to see to
    is_adapter: bool = False


class JudgeCheck(SQLModel, table=True):
    """How a judge did on episodes whose outcome is known. Only a trusted one's signals are trained on."""

    judge: str = Field(primary_key=True)
    question: Question = Field(primary_key=True, sa_type=_word(Question))
    successes: int
    successes_found: int
    failures: int
    failures_found: int
    trusted: bool
    created_at: datetime = Field(default_factory=now)


class Lesson(SQLModel, table=True):
    """One call that the user showed, or one remark, with the task and the page that it came up on."""

    id: str = Field(default_factory=new_id, primary_key=True)
    episode_id: str = Field(foreign_key="episode.id", index=True, ondelete="CASCADE")
    turn_id: str = Field(index=True)  # the user's
    profile: str | None = None
    site: str = Field(index=True)
    task: str
    page: Observation = Field(sa_type=_json(Observation))
    remark: str | None = None
    call: Call | None = Field(default=None, sa_type=_json(Call))  # for a remark, the one that it led to, if allowed
    proposed: list[Call] = Field(default_factory=list, sa_type=_json(list[Call]))  # the agent's, unless done
    keep: Keep = Field(default=Keep.ALWAYS, sa_type=_word(Keep))
    decided_at: datetime | None = Field(default=None, index=True)  # when the user last set `keep`
    replaced_by: str | None = None  # a newer lesson that contradicts it
    cues: list[str] = Field(default_factory=list, sa_type=JSON)  # if any, it holds only for tasks with one of them
    created_at: datetime = Field(default_factory=now, index=True)


class StoredRoutine(SQLModel, table=True):
    """A routine's identity. What it does is in its versions."""

    __tablename__ = "routine"

    id: str = Field(default_factory=new_id, primary_key=True)
    episode_id: str | None = Field(default=None, foreign_key="episode.id", index=True, ondelete="CASCADE")
    site: str = Field(index=True)  # where it begins
    name: str = ""  # the user's own, in place of its sentence
    granted: str | None = None  # the id of the version whose steps run unasked, also the irreversible ones
    created_at: datetime = Field(default_factory=now)


class RoutineVersion(SQLModel, table=True):
    """One showing, repair or edit. It holds what its parent held, and so is forgotten with that."""

    id: str = Field(default_factory=new_id, primary_key=True)
    routine_id: str = Field(foreign_key="routine.id", index=True, ondelete="CASCADE")
    parent_id: str | None = Field(default=None, foreign_key="routineversion.id", index=True, ondelete="CASCADE")
    episode_id: str | None = Field(default=None, foreign_key="episode.id", index=True, ondelete="CASCADE")
    number: int
    cause: str  # shown, imported, repaired or edited
    body: Routine = Field(sa_type=_json(Routine))
    undone: bool = False
    created_at: datetime = Field(default_factory=now)


class Wording(SQLModel, table=True):
    """Another way to ask for a routine, which the user has confirmed."""

    id: str = Field(default_factory=new_id, primary_key=True)
    routine_id: str = Field(foreign_key="routine.id", index=True, ondelete="CASCADE")
    episode_id: str | None = Field(default=None, foreign_key="episode.id", index=True, ondelete="CASCADE")
    template: str
    created_at: datetime = Field(default_factory=now)


class RoutineApproval(SQLModel, table=True):
    """What may pass the fence while that version is practised. Like a grant, it does not carry over to the next."""

    version_id: str = Field(primary_key=True, foreign_key="routineversion.id", ondelete="CASCADE")
    body: Approval = Field(sa_type=_json(Approval))


class RoutineRun(SQLModel, table=True):
    """What one run of a routine has sent. It holds no values and outlives its episode, so that no row is done twice."""

    id: str = Field(default_factory=new_id, primary_key=True)
    routine_id: str = Field(foreign_key="routine.id", index=True, ondelete="CASCADE")
    episode_id: str | None = Field(default=None, foreign_key="episode.id", index=True, ondelete="SET NULL")
    version: int
    key: str | None = Field(default=None, index=True)  # a hash that names a row of a file
    state: RunState = Field(default=RunState.RUNNING, sa_type=_word(RunState))
    sent: list[int] = Field(default_factory=list, sa_type=JSON)  # the numbers of the steps that have written
    sending: int | None = None  # noted before a step that writes, and cleared once the browser has answered
    started_at: datetime = Field(default_factory=now)

    @property
    def ending(self) -> RunState:
        """The state that the run amounts to if it goes no further."""
        if self.state != RunState.RUNNING:
            return self.state
        if self.sending:
            return RunState.UNKNOWN
        return RunState.PARTLY if self.sent else RunState.FAILED


class Schedule(SQLModel, table=True):
    """Runs a routine with these values at a time of day, in one browser profile. It goes with its routine."""

    id: str = Field(default_factory=new_id, primary_key=True)
    routine_id: str = Field(foreign_key="routine.id", index=True, ondelete="CASCADE")
    profile: str
    given: dict[str, str] = Field(sa_type=JSON)
    days: list[int] = Field(sa_type=JSON)  # Monday is 0
    time: str  # HH:MM, by the computer's clock
    settled_at: datetime = Field(default_factory=now)  # no run that was due by then starts by itself
    is_missed: bool = False  # the run that was due at `settled_at` is on offer
    is_announced: bool = False  # the user has been notified of that
    refusal: str = ""  # why the last run did not begin


class Rewording(BaseModel):
    """A state of a routine's run under another sentence, with the step that is right for that."""

    turn_id: str
    task: str
    calls: list[Call]


class Group(SQLModel, table=True):
    """Several episodes of practice on one task, by one adapter."""

    __tablename__ = "practicegroup"

    id: str = Field(default_factory=new_id, primary_key=True)
    run: str = Field(index=True)
    number: int  # in its run
    subject: str
    base_revision: str
    adapter: str | None = None
    rewards: dict[str, float] = Field(default_factory=dict, sa_type=JSON)  # by episode
    step_rewards: dict[str, float] = Field(default_factory=dict, sa_type=JSON)  # by turn, already weighted
    faults: list[str] = Field(default_factory=list, sa_type=JSON)  # what is to blame for each episode left out
    state: GroupState = Field(default=GroupState.READY, sa_type=_word(GroupState), index=True)
    batch: str | None = None  # the same for the groups of one update, and listed in its adapter's lineage
    seconds: float = 0.0  # that its run had taken by its end
    created_at: datetime = Field(default_factory=now)

    # If a routine is practised.
    reference: str | None = None  # the episode in which the routine did the task
    targets: dict[str, list[Call]] = Field(default_factory=dict, sa_type=_json(dict[str, list[Call]]))  # by turn
    rewordings: list[Rewording] = Field(default_factory=list, sa_type=_json(list[Rewording]))
    is_check: bool = False  # one greedy try, for the learning curve. Its targets are the gate's, and train only later.

    @property
    def episode_ids(self) -> list[str]:
        return [*self.rewards, *filter(None, [self.reference])]


class SiteRule(SQLModel, table=True):
    """The user's switches for a site and its subdomains. They hold in every browser."""

    site: str = Field(primary_key=True)
    blocked: bool = False
    store: bool = True
    train: bool = True
    send: bool = True  # to an endpoint, as the policy or as a judge


class Grant(SQLModel, table=True):
    """Autopilot, on exactly this site, in one browser profile."""

    profile: str = Field(primary_key=True)
    site: str = Field(primary_key=True)


class Permit(SQLModel, table=True):
    """Lets autopilot take steps like one that the user allowed, on exactly this site, in one browser profile."""

    profile: str = Field(primary_key=True)
    site: str = Field(primary_key=True)
    likeness: str = Field(primary_key=True)  # a hash, the same for like steps
    label: str  # the step in words
    irreversible: bool = False
    episode_id: str  # in which it was given. It is forgotten with that, and outlives its pruning.
    created_at: datetime = Field(default_factory=now)


class Lineage(SQLModel):
    """Where an adapter came from."""

    base_model: str
    base_revision: str  # a hash of the weights from any source, and the form's version if it is a conversation
    prompt_version: int
    parent: str | None = None
    trained_on: list[str] = Field(default_factory=list, sa_type=JSON)  # turns and batches, its ancestors' too
    starter: str | None = None  # a hash of the shipped adapter that it descends from, if it does


class Adapter(Lineage, table=True):
    """A published adapter. Of those that fit the model and the prompt, the pinned or else the newest is served."""

    __table_args__ = {"sqlite_autoincrement": True}

    number: int | None = Field(default=None, primary_key=True)
    agent: str = BROWSER_AGENT
    folder: str  # empty if it has no weights: they were refused, pruned or forgotten
    digest: str = ""  # of its files as they were published; empty for one from an earlier release
    standing: Standing = Field(default=Standing.ACCEPTED, sa_type=_word(Standing), index=True)
    verdict: str = ""  # the gate's, in words
    losses: list[float] = Field(default_factory=list, sa_type=JSON)  # at each step of its update
    created_at: datetime = Field(default_factory=now)


class Pin(SQLModel, table=True):
    """The adapter that an agent is to be served, whatever is published later."""

    agent: str = Field(default=BROWSER_AGENT, primary_key=True)
    version: str
