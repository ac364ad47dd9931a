class SkaldError(Exception):
    """A request was refused, or not answered. `code` is the protocol's; `id` is the saga's, after a `start`."""

    def __init__(self, code: str, message: str, id: str | None = None) -> None:
        super().__init__(code, message, id)
        self.code = code
        self.message = message
        self.id = id

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class BadData(ValueError):
    """A value is sound msgpack, but Python has no form for it."""
