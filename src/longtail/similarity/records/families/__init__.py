"""A `Column` for each family of metrics. Each is imported only when it is needed."""

import pkgutil
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from longtail.engine.base import Run
from longtail.kernels.arrays import Longs
from longtail.similarity.metrics.base import (
    EditMetric,
    Metric,
    ScannedMetric,
    SetMetric,
    WeightedMetric,
)
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.records.columns import Column

#: An edit metric can be scanned for too, so it comes first.
_COLUMNS = {
    EditMetric: "partitioned:EditColumn",
    SetMetric: "partitioned:SetColumn",
    ScannedMetric: "scanned:ScannedColumn",
    WeightedMetric: "weighted:WeightedColumn",
    QuantityMetric: "quantity:QuantityColumn",
}


def make_column(
    run: Run | None, metric: Metric, cells: Sequence[pa.Array], rows: Longs | None = None
) -> Column[Any]:
    """Make the `Column` of a metric's family. It uses the threads of `run`, if there is one."""
    path = next(path for family, path in _COLUMNS.items() if isinstance(metric, family))
    kind: type[Column[Any]] = pkgutil.resolve_name(f"{__name__}.{path}")
    return kind(run, metric, cells, rows)
