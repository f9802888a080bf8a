"""Telling the frames of pandas and Polars, without importing either."""

import sys
from typing import Any


def library_of(source: Any) -> str | None:
    """The library of a frame or series of pandas or Polars, or None for any other source."""
    for name in ("pandas", "polars"):
        kinds = ("DataFrame", "Series", "LazyFrame")
        if any(isinstance(source, getattr(sys.modules.get(name), kind, ())) for kind in kinds):
            return name
    return None


def collected(source: Any) -> Any:
    """Run a lazy frame once, since its rows may come in another order each time."""
    is_lazy = library_of(source) == "polars" and hasattr(source, "collect")
    return source.collect() if is_lazy else source


def is_series(source: Any) -> bool:
    return len(source.shape) == 1
