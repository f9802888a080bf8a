"""The functions of paths, each for one path and for a whole column of them."""

from typing import Any

import numpy as np

from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.vectors import vectorised
from longtail.graph.query.gremlin.functions.containers import gremlin
from longtail.graph.query.values.columns import Broadcast, Column, Lists, booleans, integers
from longtail.graph.query.values.objects import EvaluationError, Path, unique
from longtail.graph.query.values.paths import Paths
from longtail.kernels.arrays import Longs, offsets_of, spans


@gremlin("step")
def _extend(path: Path, item: object) -> Path:
    return Path((*path.items, item), (*path.labels, ()))


@vectorised("gremlin.step")
def _extend_all(context: QueryContext, paths: Column, items: Column) -> Column:
    context.check_size(2 * paths.size)
    return Paths.of(paths).extended(items)


@gremlin("as")
def _label_last(path: Path, names: list[Any]) -> Path:
    return Path(path.items, (*path.labels[:-1], (*path.labels[-1], *names))) if path.items else path


@vectorised("gremlin.as")
def _label_all(_: QueryContext, paths: Column, names: Broadcast) -> Column:
    return Paths.of(paths).labelled(names.value)


@gremlin("labelled")
def _items_labelled(path: Path, name: object) -> list[Any]:
    return [item for item, names in zip(path.items, path.labels, strict=True) if name in names]


@vectorised("gremlin.labelled")
def _all_labelled(_: QueryContext, paths: Column, name: Column) -> Column | None:
    if not (isinstance(paths, Paths) and isinstance(name, Broadcast)):
        return None
    places = np.flatnonzero(paths.have_label(name.value))
    return Lists(places.searchsorted(paths.offsets), paths.items_at(places))


@gremlin("path")
def _subpath(path: Path, first: str | None, last: str | None) -> Path:
    """Return the part of a path between two labels, as `from` and `to` select it."""

    def place(name: str | None, otherwise: int) -> int:
        places = [at for at, names in enumerate(path.labels) if name in names]
        if name is not None and not places:
            raise EvaluationError(f"the path has no step labelled {name!r}.")
        return places[-1] if places else otherwise

    start, stop = place(first, 0), place(last, len(path.items)) + 1
    if start >= stop:
        raise EvaluationError(f"the path comes to {last!r} before {first!r}.")
    return Path(path.items[start:stop], path.labels[start:stop])


@vectorised("gremlin.path")
def _subpaths(_: QueryContext, paths: Column, first: Broadcast, last: Broadcast) -> Column | None:
    if not isinstance(paths, Paths):
        return None

    def last_use(name: str) -> Longs:
        """The label's last place up to each path's end. If the path lacks it, that is before it."""
        places = np.append(-1, np.flatnonzero(paths.have_label(name)))
        return places[places.searchsorted(paths.offsets[1:]) - 1]

    starts = paths.offsets[:-1] if first.value is None else last_use(first.value)
    stops = paths.offsets[1:] if last.value is None else last_use(last.value) + 1
    is_sound = (paths.offsets[:-1] <= starts) & (starts < stops)
    return paths.cut(starts, stops) if is_sound.all() else None


@gremlin("simplePath")
def _is_simple(path: Path) -> bool:
    return len(unique(path.items)) == len(path.items)


@vectorised("gremlin.simplePath")
def _are_simple(_: QueryContext, paths: Column) -> Column | None:
    return booleans(paths.are_simple()) if isinstance(paths, Paths) else None


@gremlin("strided")
def _strided(path: Path, first: int, stride: int) -> list[Any]:
    """Return the items to which the `first` of `stride` modulators applies."""
    return list(path.items[first::stride])


def _strided_places(paths: Paths, first: int, stride: int) -> tuple[Longs, Longs]:
    """How many such items each path has, and their places in all the paths."""
    counts = (paths.lengths - first + stride - 1) // stride
    turns = spans(np.zeros_like(counts), counts)
    return counts, np.repeat(paths.offsets[:-1] + first, counts) + stride * turns


@vectorised("gremlin.strided")
def _all_strided(
    _: QueryContext, paths: Column, first: Broadcast, stride: Broadcast
) -> Column | None:
    if not isinstance(paths, Paths):
        return None
    if stride.value == 1:
        return Lists(paths.offsets, paths.items)
    counts, places = _strided_places(paths, first.value, stride.value)
    return Lists(offsets_of(counts), paths.items_at(places))


@gremlin("fill")
def _fill(path: Path, *lists: list[Any]) -> bool:
    """Whether the lists together have an item for each of the path's."""
    return sum(map(len, lists)) == len(path.items)


@vectorised("gremlin.fill")
def _all_fill(_: QueryContext, *columns: Any) -> Column | None:
    if not all(isinstance(each, Lists) for each in columns):
        return None
    return booleans(columns[0].lengths == sum(each.lengths for each in columns[1:]))


@gremlin("woven")
def _woven(path: Path, *lists: list[Any]) -> Path:
    """Return the path with the items of the lists in turn, for its own. It undoes `strided`."""
    items = (lists[at % len(lists)][at // len(lists)] for at in range(len(path.items)))
    return Path(tuple(items), path.labels)


@vectorised("gremlin.woven")
def _all_woven(_: QueryContext, paths: Column, *lists: Any) -> Column | None:
    if not (isinstance(paths, Paths) and all(isinstance(each, Lists) for each in lists)):
        return None
    places = (_strided_places(paths, first, len(lists))[1] for first in range(len(lists)))
    return paths.with_items([*zip(places, (each.items for each in lists), strict=True)])


@gremlin("flattened")
def _flattened(path: Path) -> Path:
    """Return the path of the items in a path's lists. It has no labels."""
    items = tuple(each for some in path.items for each in some)
    return Path(items, ((),) * len(items))


# The functions of any collection, for paths and for lists that lie in arrays.


@vectorised("gremlin.count")
def _counts(_: QueryContext, values: Column) -> Column | None:
    return integers(values.lengths) if isinstance(values, Lists) else None


@vectorised("gremlin.items")
def _items(_: QueryContext, values: Column) -> Column | None:
    return Lists(values.offsets, values.items) if isinstance(values, Lists) else None


@vectorised("gremlin.range")
def _ranges(_: QueryContext, values: Column, start: Broadcast, stop: Broadcast) -> Column | None:
    if not isinstance(values, Lists):
        return None
    lengths = values.lengths
    starts = (lengths + start.value).clip(0) if start.value < 0 else lengths.clip(0, start.value)
    counts = (lengths if stop.value is None else lengths.clip(0, stop.value)) - starts
    places = spans(values.offsets[:-1] + starts, counts)
    return Lists(offsets_of(counts), values.items.take(places))


@vectorised("gremlin.reverse")
def _reversed(_: QueryContext, values: Column) -> Column | None:
    if not isinstance(values, Lists):
        return None
    mirrors = np.repeat(values.offsets[:-1] + values.offsets[1:] - 1, values.lengths)
    return Lists(values.offsets, values.items.take(mirrors - np.arange(len(mirrors))))


@vectorised("head")
def _heads(_: QueryContext, values: Column) -> Column | None:
    if type(values) is not Lists or not values.lengths.all():
        return None
    return values.items.take(values.offsets[:-1])
