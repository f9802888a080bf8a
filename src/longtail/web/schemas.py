"""The schemas of the API's responses, for its OpenAPI description.

Responses are written straight from an atlas's tables, and only the tests hold them to these models.
The names and docstrings here are published in that description.
"""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

#: An item keeps the type of its column.
Item = str | int | float


class _Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Counted(_Schema):
    item: Item
    """The item, in its commonest spelling."""
    count: int
    """The baskets that hold it."""
    label: str | None = None
    """Its name. Only in an atlas with labels."""
    role: Literal["item", "target"] | None = None
    """Only in an atlas with targets. `target=TEXT` asks for one whose text is also an item's."""


class Described(Counted):
    topic: int | None
    """The number of its topic."""
    topic_name: str | None
    """That topic's name."""
    did_you_mean: Item | None
    """The item of which it is probably a typo."""


class Related(Counted):
    score: float
    """Higher is more closely related."""
    count: int | None  # type: ignore[assignment]
    """The baskets that hold both. For several items, the most with any one, or null if unknown."""
    inferred: bool
    """True if the two were not seen together often enough to be counted."""
    why: Literal["together", "neighbours", "words", "typo", "popular"] | None = None
    """Why it is listed: `together`, `neighbours`, `words`, `typo` or `popular`. With `explain`."""


class Pattern(_Schema):
    items: list[Item]
    """The pattern's items, with the given one."""
    count: int
    """The baskets that hold them all."""
    labels: list[str | None] | None = None
    """Their names. Only in an atlas with labels."""
    roles: list[Literal["item", "target"]] | None = None
    """Only in an atlas with targets."""


class _Topic(_Schema):
    topic: int
    """Its number, from 1. A rebuild may change it."""
    name: str
    """Its leading items' names."""
    size: int
    """How many items it has."""


class TopicSummary(_Topic):
    items: list[Item]
    """Its commonest items."""
    labels: list[str | None] | None = None
    """Their names. Only in an atlas with labels."""
    roles: list[Literal["item", "target"]] | None = None
    """Only in an atlas with targets."""


class Topic(_Topic):
    items: list[Counted]
    """Its commonest items."""


class Info(_Schema):
    model_config = ConfigDict(extra="allow")

    name: str
    """The file's name."""
    version: str
    """A hash of the file, which changes with each rebuild that changes an answer."""
    built: str | None = None
    """When the atlas was built, in ISO 8601. Format 1 does not say."""
    modified: datetime
    """When the file in use was written, or copied."""
    first_day: date | None = None
    """The log's first day, if it has times."""
    last_day: date | None = None
    """Its last day."""
    rows: int
    """The rows of the log."""
    rows_kept: int
    """Those that were not filtered out or skipped."""
    baskets: int
    """The baskets made of them."""
    items: int
    """The items stored."""
    related: int
    """The entries in all lists of related items."""
    patterns: int
    """The patterns stored."""
    topics: int
    """The topics found."""
    privacy: str
    """The privacy rule that held, in words."""


class Refusal(_Schema):
    detail: str
    """The cause, and the cure."""
