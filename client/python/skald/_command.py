"""What a handler is given."""
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar, overload

from ._codec import Message, readable
from ._outcome import Outcome, checked
from ._replies import Cause

T = TypeVar("T")


class Reporter(Protocol):
    """Speaks to the orchestrator for any thread."""

    def answer(self, token: str, outcome: Outcome) -> None: ...
    def extend(self, token: str) -> None: ...


@dataclass(frozen=True)
class Later:
    """The means to answer a pending command, from any thread, while its worker runs."""

    token: str
    _reporter: Reporter

    def answer(self, outcome: Outcome) -> None:
        """Does not wait. The worker sends it until an orchestrator has stored it."""
        self._reporter.answer(self.token, checked(outcome))

    def extend(self) -> None:
        """Starts the step's `pending_timeout` afresh."""
        self._reporter.extend(self.token)


class Lease:
    """The time that one attempt has."""

    __slots__ = ("timeout", "began", "revoked")

    def __init__(self, timeout: float, began: float) -> None:
        self.timeout = timeout
        self.began = began
        self.revoked = False

    @property
    def over(self) -> bool:
        return self.revoked or time.monotonic() >= self.began + self.timeout

    def renew(self) -> bool:
        """Whether the orchestrator is to be told. Renewals in quick succession are merged."""
        now = time.monotonic()
        if self.over or now - self.began < min(self.timeout / 20, 0.1):
            return False
        self.began = now
        return True


class _Field(Generic[T]):
    def __init__(self, absent: Callable[[], object] = lambda: None) -> None:
        self._absent = absent

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, command: None, owner: type) -> "_Field[T]": ...
    @overload
    def __get__(self, command: "Command", owner: type) -> T: ...

    def __get__(self, command: "Command | None", owner: type) -> Any:
        if command is None:
            return self
        value = command._fields.get(self._name)
        return self._absent() if value is None else readable(value)


class Command:
    """One attempt at an action, compensation or notification. docs/protocol.md explains each field."""

    token = _Field[str]()
    handler = _Field[str]()
    saga = _Field[str]()
    id = _Field[str]()
    step = _Field[str]()
    index = _Field[int | None]()
    phase = _Field[Literal["action", "compensation", "notify"]]()
    attempt = _Field[int]()
    key = _Field[str]()
    input = _Field[Any]()
    meta = _Field[dict[str, str]](dict)
    action_key = _Field[str | None]()
    cause = _Field[Cause | None]()
    result = _Field[Any]()

    def __init__(self, fields: Message, lease: Lease, reporter: Reporter) -> None:
        self._fields = fields
        self._lease = lease
        self._reporter = reporter

    @property
    def timeout(self) -> float:
        """In seconds."""
        return self._lease.timeout

    def should_stop(self) -> bool:
        """True once the timeout has passed, an extension is refused, or a draining worker is out of patience."""
        return self._lease.over

    def extend(self) -> None:
        """Starts the timeout afresh. It does not wait."""
        if self._lease.renew():
            self._reporter.extend(self.token)

    def later(self) -> Later:
        return Later(self.token, self._reporter)

    def with_result(self, result: object) -> "Command":
        return Command({**self._fields, "result": result}, self._lease, self._reporter)
