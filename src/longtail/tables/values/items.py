"""Items that a user names, such as on the command line, where all of them are text."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Flags

#: An item, a list of them, or None.
Items = Any

#: Starts the key of a target, which so differs from an item of the same text, and sorts after all
#: items. Unicode keeps this last character for a program's own use.
TARGET_MARK = "\U0010ffff"


def as_list(items: Items) -> list[Any]:
    """One item, several or None as a list. Text is one item."""
    if isinstance(items, Iterable) and not isinstance(items, str | bytes):
        return list(items)
    return [] if items is None else [items]


def are_targets(keys: pa.Array) -> Flags:
    """Which keys of a log with two kinds of item are of targets."""
    return arrow.flags(pc.starts_with(keys, TARGET_MARK))


def as_type(item: Any, kind: pa.DataType) -> Any:
    """The item as a value of the data's type, or None if there is no such value."""
    try:
        column = arrow.text([item]) if isinstance(item, str) else pa.array([item])
        return column.cast(kind)[0].as_py()
    except (pa.ArrowException, UnicodeError, OverflowError):
        return None
