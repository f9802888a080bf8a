"""Letting a public function take PySpark's DataFrames, wherever it takes files.

Rows travel as Parquet parts in a folder that both sides see (`files/spark_exchange.py`). Spark's
executors write a copy of a source (`files/spark_copies.py`), and our tasks write a result, which
Spark reads lazily (`writing/spark_results.py`). None of this imports PySpark before the user has.
"""

import functools
import sys
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, ParamSpec, TypeVar, cast

import pyarrow as pa

from longtail.errors import InputError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def takes_spark(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Give the function a `FrameCopy` in the place of each DataFrame among its arguments.

    The copies are made in the scratch folder of the keyword `engine`. They are removed when the
    function ends, or if it returns a stream, when that has been read or is dropped.
    """

    @functools.wraps(function)
    def with_copies(*arguments: Any, **keywords: Any) -> Value:
        frames = _frames_among([*arguments, *keywords.values()]) if "pyspark" in sys.modules else {}
        if not frames:
            return function(*arguments, **keywords)
        from longtail.tables.files.spark_copies import copied
        from longtail.tables.files.spark_exchange import Exchange

        scratch = getattr(keywords.get("engine"), "scratch", None)
        with ExitStack() as held:
            copies = {
                key: held.enter_context(copied(frame, Exchange.of(frame.sparkSession, scratch)))
                for key, frame in frames.items()
            }
            arguments = tuple(copies.get(id(each), each) for each in arguments)
            keywords = {name: copies.get(id(each), each) for name, each in keywords.items()}
            result = function(*arguments, **keywords)
            if isinstance(result, pa.RecordBatchReader):
                return cast(Value, _holding(result, held.pop_all()))
            return result

    return with_copies


def _frames_among(values: list[Any]) -> dict[int, Any]:
    """The DataFrames by their identities, so that one that is given twice is computed once."""

    def frame_class(module: str) -> Any:
        return getattr(sys.modules.get(module), "DataFrame", ())

    # It would pass for an iterable, of its columns' names.
    if any(isinstance(each, frame_class("pyspark.pandas")) for each in values):
        raise InputError("Cannot read a frame of pandas on Spark. Pass frame.to_spark().")
    kinds = frame_class("pyspark.sql"), frame_class("pyspark.sql.connect.dataframe")
    return {id(each): each for each in values if isinstance(each, kinds)}


def _holding(reader: pa.RecordBatchReader, held: ExitStack) -> pa.RecordBatchReader:
    """The same stream, which closes `held` when it ends."""

    def read() -> Any:
        with held:
            yield from reader

    # A generator that was never started does not run its `with`.
    weakref.finalize(batches := read(), held.close)
    return pa.RecordBatchReader.from_batches(reader.schema, batches)
