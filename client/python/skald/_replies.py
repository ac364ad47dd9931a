"""What the orchestrator says of sagas. docs/protocol.md explains each field."""
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Self, TypedDict

from ._codec import Message, readable

State = Literal["running", "compensating", "completed", "compensated", "stuck"]
FINAL = ("completed", "compensated")
SETTLED = (*FINAL, "stuck")


class Cause(TypedDict):
    code: str
    message: str
    step: NotRequired[str]


class Problem(TypedDict):
    group: str
    kind: Literal["stuck", "retrying", "blocked"]
    code: str
    phase: str
    handler: str
    step: NotRequired[str]
    index: NotRequired[int]


class Items(TypedDict):
    total: int
    finished: int


class Step(TypedDict):
    name: str
    state: str
    attempts: int
    in_effect: NotRequired[Literal["certainly", "perhaps"]]
    items: NotRequired[Items]


class Lock(TypedDict):
    name: str
    holder: NotRequired[str]


@dataclass(frozen=True)
class Summary:
    id: str
    saga: str
    version: int
    state: State
    started_at: int
    updated_at: int
    output: Any = None
    progress: str | None = None
    trouble: str | None = None
    problem: Problem | None = None
    cause: Cause | None = None
    existing: bool = False

    @property
    def final(self) -> bool:
        return self.state in FINAL

    @property
    def settled(self) -> bool:
        """Final, or stuck until an operator acts."""
        return self.state in SETTLED

    @classmethod
    def of(cls, reply: Message) -> Self:
        known = cls.__dataclass_fields__
        return cls(**{name: readable(value) for name, value in reply.items() if name in known})


@dataclass(frozen=True)
class Status(Summary):
    input: Any = None
    meta: dict[str, str] = field(default_factory=dict)
    lock: Lock | None = None
    steps: list[Step] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    sagas: list[Summary]
    cursor: str | None


@dataclass(frozen=True)
class Defined:
    saga: str
    version: int
