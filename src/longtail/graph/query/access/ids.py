"""Allocating ids: the one that a new element asks for if it is free, or else a made-up one."""

import itertools
from collections.abc import Iterator
from typing import Any

from longtail.graph.query.access.changes import Changes
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import ID, GraphView
from longtail.graph.query.values.columns import column_of
from longtail.graph.query.values.objects import INT64_MAX, INT64_MIN, Domain, Edge, Vertex
from longtail.graph.store.vertex_ids import has_own_ids
from longtail.kernels import arrow

#: Gremlin hands the ids that it makes up to users, so they can never move out of the way. They
#: count from here, above the ids that people type, and below those that a float would round.
_FIRST_LASTING = 10**15


class IdAllocator:
    """The ids that the vertices, or the edges, of a view have, and those that it has given out.

    They are all integers or all texts. If there are none, the first that is claimed decides.
    """

    def __init__(self, view: GraphView, domain: Domain, *, is_fresh: bool = False) -> None:
        field = view.ids if domain is Vertex else view.fields.get((Edge, ID))
        self._dead, self._given = view.dead[domain], set[Any]()
        is_empty = is_fresh or not (field and field.count)
        if domain is Edge and field and not field.has_values(view.dead[Edge]):
            is_empty = True
        self._field: Field | None = None if is_empty else field
        self.kind = self._field and (int if self._field.base.scalar is int else str)
        #: An integer above all the ids.
        self._next = self._field.greatest() + 1 if self._field and self.kind is int else 0
        self._spares: dict[bool, Iterator[Any]] = {}

    def claim(self, wanted: Any) -> bool:
        """Take an id, if it is free and of the others' type."""
        self.kind = self.kind or (str if isinstance(wanted, str) else int)
        if is_granted := type(wanted) is self.kind and self._is_free(wanted):
            self._given.add(wanted)
        return is_granted

    def generate(self, *, is_lasting: bool = False) -> Any:
        """Make up a free id, and take it. One that `is_lasting` is never changed later."""
        self.kind = self.kind or int
        if is_lasting not in self._spares:
            self._spares[is_lasting] = self._spare_ids(is_lasting=is_lasting)
        return next(filter(self.claim, self._spares[is_lasting]))

    def _spare_ids(self, *, is_lasting: bool) -> Iterator[Any]:
        if self.kind is str:
            return map("_{}".format, itertools.count(self._field.count if self._field else 0))
        first = max(self._next, _FIRST_LASTING) if is_lasting else self._next
        return itertools.chain(range(first, INT64_MAX), range(INT64_MIN + 1, first))

    def _is_free(self, wanted: Any) -> bool:
        if wanted in self._given:
            return False
        if self._field is None or (self.kind is int and wanted >= self._next):
            return True
        return not len(self._dead.without(self._field.equal_to(wanted)))


def grant_ids(
    view: GraphView, requests: dict[int, Any], taken: IdAllocator
) -> tuple[Changes, IdAllocator]:
    """Give vertices the ids that they request. A holder whose id is made up gets another.

    Of several requests for one id, the earliest wins. Returns the changes, and the allocator to go
    on with.
    """
    if not any(type(each) is taken.kind for each in requests.values()) and are_all_made_up(view):
        # No user's id has fixed the type yet, so the first request does.
        taken = IdAllocator(view, Vertex, is_fresh=True)
        kind = type(next(iter(requests.values())))
        granted = {row: id for row, id in requests.items() if type(id) is kind and taken.claim(id)}
        others = {row: taken.generate() for row in range(view.count(Vertex)) if row not in granted}
        return Changes(ids=granted | others, made_up=dict.fromkeys(granted, False)), taken
    asked = {each: row for row, each in reversed(requests.items()) if type(each) is taken.kind}
    rows, numbers = view.ids.join(column_of(list(asked)))
    is_alive = ~view.dead[Vertex].among(numbers)
    holders = dict(zip(rows[is_alive].tolist(), numbers[is_alive].tolist(), strict=True))
    granted, evicted = {}, []
    for at, (request, row) in enumerate(asked.items()):
        if at not in holders or view.made_up.value(holders[at]):
            granted[row] = request
            taken.claim(request)
            evicted += [holders[at]] if at in holders else []
    others = {row: taken.generate() for row in sorted(evicted) if row not in granted}
    return Changes(ids=granted | others, made_up=dict.fromkeys(granted, False)), taken


def are_all_made_up(view: GraphView) -> bool:
    """Whether no vertex has an id that a user gave. The first one mostly shows that some has."""
    dead, count = view.dead[Vertex], view.count(Vertex)
    if count and 0 not in dead and not view.made_up.value(0):
        return False
    return bool((arrow.flags(view.made_up.array) | dead.flags(count)).all())


def has_own_id_column(view: GraphView) -> bool:
    """Whether the property `id` is a table's own column, beside another that gave the ids."""
    if (column := view.fields[Vertex, ID]) is view.ids:
        return False
    if "has own ids" not in view.lasting:
        made_up = arrow.flags(view.made_up.array)
        view.lasting["has own ids"] = has_own_ids(view.ids.array, column.array, made_up)
    return view.lasting["has own ids"]  # type: ignore[no-any-return]
