"""The functions of Gremlin's collections, comparisons and paths."""

from collections.abc import Callable
from typing import Any

from longtail.graph.query.evaluate.registry import Implementation, function
from longtail.graph.query.values.objects import (
    ALIKE_KEYS,
    GREMLIN,
    Edge,
    Entry,
    EvaluationError,
    Grouping,
    Path,
    Unique,
    Vertex,
    as_key,
    key_of,
    kind_of,
    unique,
)

_ELEMENTS = frozenset([Vertex, Edge])


def gremlin(name: str) -> Callable[[Implementation], Implementation]:
    """Register a function under the name by which `builder.builtin` calls it."""
    return function(f"gremlin.{name}")


class Tree(Grouping):
    """The nested maps that `tree()` gives."""


class Bag(list[Any]):
    """What `aggregate` gathers. TinkerPop takes it for a set, though it keeps duplicates."""


class Subgraph(dict[str, Any]):
    """What `subgraph` gathers: its `vertices` and its `edges`."""


@gremlin("items")
def items_of(value: object) -> list[Any]:
    """Return a list's or a path's items, or a map's entries. Any other value is a list of one."""
    if isinstance(value, dict):
        return [Entry(*pair) for pair in value.items()]
    if isinstance(value, Path):
        return list(value.items)
    return value if isinstance(value, list) else [value]


@gremlin("refilled")
def refill(old: object, items: list[Any]) -> object:
    """Return the items in a collection like `old`. If that is no collection, it stays as it is."""
    if isinstance(old, dict):
        return type(old)((each.key, each.value) for each in items)
    if isinstance(old, Unique):
        return Unique(items)
    return items if isinstance(old, list | Path) else old


@gremlin("range")
def _range(value: object, start: int, stop: int | None) -> object:
    return refill(value, items_of(value)[start:stop])


@gremlin("count")
def _count(value: object) -> int:
    if isinstance(value, Tree):
        return sum(1 + _count(each) for each in value.values())
    return len(items_of(value))


@gremlin("dedup")
def _dedup(value: object) -> object:
    return unique(items_of(value)) if isinstance(value, list | Path) else value


@gremlin("index")
def _index(value: object, as_map: bool) -> list[Any] | dict[Any, Any]:
    pairs = enumerate(items_of(value))
    return Grouping(pairs) if as_map else [[each, at] for at, each in pairs]


@gremlin("item")
def _item(items: list[Any], place: int) -> object:
    return items[place]


@gremlin("entry")
def _entry(key: object, value: object) -> Entry:
    return Entry(key, value)


@gremlin("keys")
def _keys(value: dict[Any, Any] | Entry | Path) -> object:
    if isinstance(value, Path):
        return [Unique(each) for each in value.labels]
    return value.key if isinstance(value, Entry) else Unique(value)


@gremlin("values")
def _values(value: dict[Any, Any] | Entry | Path) -> object:
    if isinstance(value, Path):
        return list(value.items)
    return value.value if isinstance(value, Entry) else list(value.values())


@gremlin("has_key")
def _has_key(value: object, key: object) -> bool:
    return isinstance(value, dict) and as_key(key) in value


@gremlin("get")
def _get(value: dict[Any, Any], key: object) -> object:
    return value[as_key(key)]


@gremlin("project")
def _project(keys: list[Any], *flags_and_values: object) -> dict[Any, Any]:
    """Make a map. Each key has two arguments: whether it is present, and its value."""
    fields = zip(keys, flags_and_values[::2], flags_and_values[1::2], strict=True)
    return {key: value for key, is_present, value in fields if is_present}


@gremlin("compare")
def compare(left: object, right: object) -> int | None:
    """Return -1, 0 or 1 by Gremlin's order, or null for NaN and for values of unlike types."""
    if GREMLIN[kind_of(left)] != GREMLIN[kind_of(right)] or left != left or right != right:
        return None
    if isinstance(left, list | dict | Path | Entry):
        one, other = (_in_order(each) for each in (left, right))
        signs = (sign for sign in map(compare, one, other) if sign != 0)
        return next(signs, compare(len(one), len(other)))
    keys = key_of(left, GREMLIN), key_of(right, GREMLIN)
    return (keys[0] > keys[1]) - (keys[0] < keys[1])


def _in_order(value: Any) -> list[Any]:
    """Return the items by which a collection is compared. Sets and maps are sorted first."""
    if isinstance(value, Unique | dict):
        return sorted(items_of(value), key=lambda each: key_of(each, GREMLIN))
    return [value.key, value.value] if isinstance(value, Entry) else items_of(value)


@gremlin("within")
def _within(value: object, items: object) -> bool:
    return any(compare(value, e) == 0 for e in (items if isinstance(items, list) else [items]))


@gremlin("tree")
def _tree(paths: list[Any]) -> dict[Any, Any]:
    """Merge paths by their common prefixes.

    Keys that Python takes for equal but Gremlin does not, such as 1 and true, are refused.
    """
    root, firsts = Tree(), dict[tuple[int, Any], Any]()
    for path in paths:
        tree = root
        for item in path.items:
            key = as_key(item)
            if type(item) not in _ELEMENTS:
                first = firsts.setdefault((id(tree), key), item)
                if first is not item and len(unique([first, item])) > 1:
                    raise EvaluationError(ALIKE_KEYS)
            tree = tree.setdefault(key, Tree())
    return root


@gremlin("bag")
def _bag(items: list[Any]) -> list[Any]:
    return Bag(items)


@gremlin("joined")
def _joined(*lists: list[Any]) -> list[Any]:
    return [each for some in lists for each in some]
