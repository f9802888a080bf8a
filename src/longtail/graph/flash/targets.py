"""What the compiler is asked for: a program, the schema of its graph, and the rewrites to apply."""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from longtail.errors import OptionError
from longtail.graph.flash.types import Scalar, Type
from longtail.tables.values.items import as_list

if TYPE_CHECKING:
    import lark

#: A program: its text, or a `program` tree of the rules in `grammar.lark`. A tree that is built
#: rather than parsed names each column of its tables, and has no `use`. Its leaves are `Token`s,
#: and no statement object stands in two places.
Source: TypeAlias = "str | lark.Tree[lark.Token]"

#: An attribute: its domain and its name.
Key = tuple[Scalar, str]

#: Each rewrite, and whether it is valid on several partitions.
REWRITES = {
    "fusion": True,
    "gather": True,
    "combiner": True,
    "union-find": True,
    "priority order": False,
    "levels": True,
    "pull": True,
    "tiling": False,
    "skipping": False,
    "repeats": False,
    "look-up": True,
    "marking": True,
    "seeking": True,
    "degree order": False,
}


class Schema(NamedTuple):
    """All that a program's meaning depends on, besides its text."""

    directed: bool
    id_type: Scalar
    #: The type of each property, or None if programs cannot read it.
    properties: tuple[tuple[Key, Type | None], ...]
    parameters: tuple[tuple[str, Type], ...]
    #: The sets that it is given, and the attributes in which these may hold values of two types.
    sets: tuple[tuple[str, Scalar], ...] = ()
    mixed: tuple[Key, ...] = ()
    #: Whether it returns a list as its words, and a set's `list` may be in any order.
    is_raw: bool = False


class CompileTarget(NamedTuple):
    """What a program is compiled for, besides its schema."""

    rewrites: frozenset[str]
    is_partitioned: bool
    is_reordered: bool
    is_unweighted: bool
    #: Whether its attributes and variables are used after it ends.
    is_continued: bool = False
    #: Whether neighbours are in the queues of `store.queues`, and so in no order.
    is_growing: bool = False


def chosen_rewrites(rewrites: bool | Collection[str], is_partitioned: bool) -> frozenset[str]:
    """The names of the rewrites to apply, from the option `rewrites`."""
    names = set(REWRITES if rewrites is True else as_list(rewrites or ()))
    if unknown := names - set(REWRITES):
        raise OptionError(f"There is no rewrite {min(unknown)!r}. They are {', '.join(REWRITES)}.")
    return frozenset(name for name in names if REWRITES[name] or not is_partitioned)
