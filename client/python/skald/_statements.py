"""The statements of barrier.sql, which every language shares."""
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Statement(NamedTuple):
    text: str  # With the driver's placeholders.
    places: list[int]  # Which value goes in each.


@cache
def statement(name: str, dialect: str) -> Statement:
    source = files(__package__).joinpath("barrier.sql").read_text()
    text = re.findall(rf"^-- name: {name}(?: {dialect})?\n(.*?);$", source, re.MULTILINE | re.DOTALL)[0]
    places = [int(number) - 1 for number in re.findall(r"\$(\d)", text)]
    return Statement(re.sub(r"\$\d", "?" if dialect == "sqlite" else "%s", text), places)
