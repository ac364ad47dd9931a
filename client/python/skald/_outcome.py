"""What a handler answers."""
from typing import Any, Literal, NamedTuple

from ._codec import note, pack, readable, unpack

PAYLOAD_BYTES = 4 << 20


class Outcome(NamedTuple):
    """Made by `ok`, `failed`, `error` or `pending`."""

    status: Literal["ok", "failed", "error", "pending"]
    packed: bytes | None = None
    message: str | None = None

    @property
    def output(self) -> Any:
        return None if self.packed is None else readable(unpack(self.packed, "output"))


def ok(output: object = None) -> Outcome:
    """Done. The output is packed at once, so that one that cannot be sent raises before a transaction commits."""
    return Outcome("ok", None if output is None else pack(output))


def failed(message: str) -> Outcome:
    """A refusal: nothing under this key has taken effect, or will. It is not retried."""
    return Outcome("failed", None, note(message))


def error(message: str) -> Outcome:
    """A passing fault or an unknown effect. It is retried."""
    return Outcome("error", None, note(message))


def pending() -> Outcome:
    """Accepted; the answer comes later."""
    return Outcome("pending")


def checked(answer: object) -> Outcome:
    """Nothing else passes for `ok`: a forgotten `return` before `failed(...)` must not complete a step."""
    if not isinstance(answer, Outcome):
        raise TypeError(f"the handler returned {type(answer).__name__}, not ok(), failed(), error() or pending()")
    return answer


def sendable_output(outcome: Outcome) -> bytes | None:
    """An oversize output stays `ok`, since the action took effect. Enough is sent for the orchestrator to refuse it."""
    packed = outcome.packed
    return pack(packed[:PAYLOAD_BYTES]) if packed and len(packed) > PAYLOAD_BYTES else packed
