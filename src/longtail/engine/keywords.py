"""The keywords that every job takes: how to read, where to run, and where the result goes."""

from collections.abc import Mapping
from typing import Any

from longtail.engine.base import Engine
from longtail.engine.threads import chosen_engine
from longtail.tables.options import Reading, ReadKeywords
from longtail.tables.results import Output


class JobKeywords(ReadKeywords, total=False):
    engine: Engine | None
    output: Output
    stream: bool


def split_keywords(keywords: Mapping[str, Any]) -> tuple[Reading, Engine, Output, bool]:
    """Return how to read, the engine, and the `output` and `stream` that make a `Destination`."""
    options = dict(keywords)
    engine, output, stream = (options.pop(name, None) for name in ("engine", "output", "stream"))
    return Reading(**options), chosen_engine(engine), output, bool(stream)
