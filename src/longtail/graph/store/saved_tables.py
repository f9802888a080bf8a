"""One Parquet table of a saved graph: writing it, reading it, and packing its metadata."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import InputError, OutputError
from longtail.graph.store.categoricals import decode_categoricals
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.tables.files import atomic
from longtail.tables.files.locations import Location

#: Where a table's metadata has that of its graph, as JSON.
KEY = b"longtail.graph"
Columns = list[tuple[str, pa.Array]]


def with_ids(ids: Mapping[str, pa.Array], properties: Mapping[str, pa.Array]) -> pa.Table:
    """Join ids and properties. The ids' names get a further `~` until no property has them."""
    while ids.keys() & properties.keys():
        ids = {f"~{name}": column for name, column in ids.items()}
    # Parquet's writer refuses the categoricals that Polars puts in lists and structs.
    plain = {
        name: decode_categoricals(a) for name, a in properties.items() if _has_categoricals(a.type)
    }
    return pa.table({**ids, **properties, **plain})


def _has_categoricals(kind: pa.DataType) -> bool:
    parts = [kind.field(at).type for at in range(kind.num_fields)]
    return any(pa.types.is_dictionary(each) or _has_categoricals(each) for each in parts)


def write_table(table: pa.Table, path: Location) -> None:
    """Write a table that can surely be read, since it may be about to replace the only copy."""
    import pyarrow.parquet as pq

    try:
        with path.open("wb") as file:
            pq.write_table(table, file)
    except pa.ArrowNotImplementedError as error:
        raise _unsavable(error) from None
    atomic.sync(path)
    # Parquet's writer takes nesting that its reader refuses. Plain lists need no trial.
    kinds = [e.value_type if pa.types.is_large_list(e) else e for e in table.schema.types]
    if any(map(pa.types.is_nested, kinds)):
        try:
            with path.open("rb") as file:
                for _ in pq.ParquetFile(file).iter_batches():
                    pass
        except (OSError, pa.ArrowException) as error:
            raise _unsavable(error) from None


def _unsavable(error: Exception) -> OutputError:
    cause = str(error).strip(". \n")
    return OutputError(f"A property cannot be saved: {cause}. Convert it or remove it.")


def open_table(path: Location) -> Any:
    try:
        return path.open("rb")
    except OSError as error:
        raise _unreadable(path, error) from None


def read_table(path: Location, file: Any, *, version: int) -> tuple[Columns, dict[str, Any]]:
    """Return a table's columns and metadata, unless its format is later than `version`."""
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(file).read()
    except (OSError, pa.ArrowException) as error:
        raise _unreadable(path, error) from None
    if KEY not in (table.schema.metadata or {}):
        raise InputError(
            f"{path} is no part of a saved graph. Read the tables as edges and --vertices."
        )
    metadata = json.loads(table.schema.metadata[KEY])
    if metadata["version"] > version:
        raise InputError(f"{path} was saved by a later release of Longtail. Upgrade to read it.")
    return list(zip(table.column_names, map(arrow.single, table.columns), strict=True)), metadata


def _unreadable(path: Location, error: Exception) -> InputError:
    return InputError(f"Cannot read {path}, which a saved graph needs: {error}")


def pack(data: bytes) -> str:
    """Return bytes as short text for the metadata: compressed, in Base64."""
    return base64.b64encode(zlib.compress(data)).decode()


def unpack(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


def pack_flags(flags: Flags | None) -> str | None:
    return None if flags is None else pack(np.packbits(flags).tobytes())


def unpack_flags(text: str | None, count: int) -> Flags | None:
    if text is None:
        return None
    bits = np.frombuffer(unpack(text), np.uint8)
    return np.unpackbits(bits, count=count).astype(np.bool_)
