"""The barrier's rules, as docs/barrier.md gives them. They know no database: the statements are in barrier.sql.

They are coroutines so that they are written once. Over a blocking connection they never suspend.
"""
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ._codec import unpack
from ._command import Command
from ._databases import Effect
from ._outcome import Outcome, checked, error, failed, ok, pending
from ._statements import statement

Execute = Callable[[str, list[Any]], Awaitable[Effect]]
Work = Callable[[Command], Awaitable[Outcome]]

_FORMAT = 1
_BLOCKED = failed("its compensation came first")
_ROW_LOST = error("the action took effect, but skald_barrier has no row for it: "
                  "it was pruned, or is in another database")


def _message_of(outcome: Outcome) -> str | None:
    return outcome.message.replace("\0", " ") if outcome.message else None  # PostgreSQL's text holds no zero byte.


def _now() -> int:
    return time.time_ns() // 1_000_000


class Table:
    """skald_barrier, as one transaction sees it."""

    def __init__(self, dialect: str, execute: Execute) -> None:
        self._dialect = dialect
        self._execute = execute

    async def create(self) -> None:
        await self._run("create")

    async def decide(self, command: Command, work: Work) -> Outcome:
        first = await self._claim(command.key, pending())
        # A saga acts on an action's refusal. Any other only waits for an operator to mend its cause and retry.
        new_try = first is not None and first.status == "failed" and command.phase != "action"
        if first and not new_try:
            return first
        undoes = command.phase == "compensation"
        outcome = await (self._compensate(command, work, new_try) if undoes else self._perform(command, work))
        return await self._record(command.key, outcome)

    async def settle(self, key: str, work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        standing = await self._recall(key)
        return await self._record(key, checked(await work())) if standing.status == "pending" else standing

    async def prune_slice(self, after: str, before: float) -> tuple[str | None, int]:
        """The slice's last key, or None at the end, and how many rows went."""
        last = (await self._run("slice", after)).rows[0][0]
        return last, 0 if last is None else (await self._run("prune", after, last, int(before * 1000))).changed

    async def _perform(self, command: Command, work: Work) -> Outcome:
        await self._run("mark")
        outcome = checked(await work(command))
        if outcome.status == "failed":
            await self._run("undo")
        return outcome

    async def _compensate(self, command: Command, work: Work, new_try: bool) -> Outcome:
        action_key = command.action_key or ""
        action = await self._claim(action_key, _BLOCKED)
        if action is None:
            return ok() if command.result is None else _ROW_LOST
        if action.status == "failed" and not new_try:
            return ok()
        if action.packed:  # The orchestrator has no `result` if the action's answer was lost, but the barrier has.
            command = command.with_result(unpack(action.packed, "result"))
        outcome = await self._perform(command, work)
        if action.status == "pending" and outcome.status in ("ok", "pending"):
            await self._record(action_key, _BLOCKED)
        return outcome

    async def _claim(self, key: str, outcome: Outcome) -> Outcome | None:
        """Writes `outcome` under `key`, unless one stands there already: that one is returned."""
        if not key:
            raise ValueError("the barrier needs a key, and a compensation's action_key")
        effect = await self._run("claim", key, outcome.status, _message_of(outcome), _now())
        return None if effect.changed else await self._recall(key)

    async def _recall(self, key: str) -> Outcome:
        rows = (await self._run("recall", key)).rows
        if not rows:
            raise LookupError(f"skald_barrier has no row for the key {key!r}")
        format, status, output, message = rows[0]
        if format != _FORMAT:
            raise ValueError(f"skald_barrier has a row of format {format}; this program knows only {_FORMAT}")
        return Outcome(status, output, message)

    async def _record(self, key: str, outcome: Outcome) -> Outcome:
        if outcome.status != "error":
            await self._run("record", outcome.status, outcome.packed, _message_of(outcome), _now(), key)
        return outcome

    async def _run(self, name: str, *values: object) -> Effect:
        text, numbers = statement(name, self._dialect)
        return await self._execute(text, [values[number] for number in numbers])
