"""Values and messages as msgpack."""
import dataclasses
from collections.abc import Iterator
from typing import Any

import msgpack

from ._errors import BadData

Message = dict[str, Any]

NOTE_BYTES = 2048
_UNPACKING_FAULTS = (TypeError, ValueError, OverflowError)


def _as_map(value: object) -> Message:
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"msgpack cannot hold this {type(value).__name__}")
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=_as_map)
    return packed


def pack_message(message: Message, payload: bytes | None) -> bytes:
    """`payload` is a start's input or another's output, packed already. It takes the place of a last field's nil."""
    if payload is None:
        return pack(message)
    return pack({**message, "input" if message["op"] == "start" else "output": None})[:-1] + payload


def pack_batch(messages: list[bytes]) -> bytes:
    return b"".join([msgpack.Packer().pack_array_header(len(messages)), *messages])


def note(text: str) -> str:
    """A message or reason as the orchestrator keeps it: UTF-8, and short."""
    return text[:NOTE_BYTES].encode(errors="replace")[:NOTE_BYTES].decode(errors="ignore")


def _hashable(key: object) -> object:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def unpack(packed: bytes, name: str) -> Any:
    """A value that has no Python form comes back as a BadData, for `readable` to raise if anyone asks for it."""
    try:
        return msgpack.unpackb(packed, strict_map_key=False,
                               object_pairs_hook=lambda pairs: {_hashable(key): value for key, value in pairs})
    except _UNPACKING_FAULTS as fault:
        return BadData(f"Python cannot read the {name}: {fault}")


def readable(value: Any) -> Any:
    if isinstance(value, BadData):
        raise value
    return value


def unpack_frame(frame: bytes) -> list[Message]:
    """A connection that sends only batches is sent only batches."""
    try:
        messages: list[Message] = msgpack.unpackb(frame, strict_map_key=False)
        return messages
    except _UNPACKING_FAULTS:
        return list(_field_by_field(frame))


def _field_by_field(frame: bytes) -> Iterator[Message]:
    """Slower, but one saga's odd value spoils only its own field."""
    reader = msgpack.Unpacker(max_buffer_size=len(frame))
    reader.feed(frame)
    for _ in range(reader.read_array_header()):
        message = {}
        for _ in range(reader.read_map_header()):
            name, start = reader.unpack(), reader.tell()
            reader.skip()
            message[name] = unpack(frame[start:reader.tell()], name)
        yield message
