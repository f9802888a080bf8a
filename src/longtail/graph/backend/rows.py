"""Reading NetworkX's adjacency: a *row* is the dictionary from a node's neighbours to its edges.

Each neighbour and each edge's attributes is an object of its own, anywhere in memory, so the time
goes to cache misses. Rows are therefore read in batches. One built-in loop first lists a batch's
objects, and is so tight that their misses overlap. Whatever reads them next finds them at hand.
"""

import functools
import gc
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import compress, pairwise
from operator import iadd, methodcaller
from typing import Any

import numpy as np

from longtail.graph.store.snapshot import Numbers
from longtail.kernels.arrays import Flags, offsets_of
from longtail.kernels.interner import Interner
from longtail.kernels.strings import Spans

Attributes = dict[Any, Any]
#: Turns nodes into bytes, and the bytes of any number of nodes into their numbers.
_Coding = tuple[Callable[[list[Any]], bytes], Callable[[bytes], Numbers]]

#: The objects of so many arcs fit the processor's nearest cache.
_BATCH = 192
#: A graph with at most so many arcs is likely to be in the cache as a whole, and is one batch.
_SMALL = 1 << 15
#: So many batches of neighbours are numbered at once.
_BLOCK = 512
#: Integer nodes are numbered through a table, if it needs at most so many places for each.
_SPARSEST_TABLE = 8
INTEGERS = {int, np.int64, np.int32}
#: What ends each text among others.
_END = "\0"


class Rows:
    """The rows of a graph's nodes, in their order. An *arc* is an entry of one."""

    def __init__(self, graph: Any) -> None:
        self.nodes, self._is_multi = list(graph), graph.is_multigraph()
        self._rows = list(map(graph._adj.__getitem__, self.nodes))
        if self._rows and type(self._rows[0]) is not dict:
            # A view filters its rows at each reading, and may count more than it lists.
            self._rows = [
                {node: dict(entry) if self._is_multi else entry for node, entry in row.items()}
                for row in self._rows
            ]
        #: Where each row's arcs start, and where the last row's end.
        self.offsets = offsets_of(np.fromiter(map(len, self._rows), np.int64, len(self._rows)))
        arcs = self.offsets[-1]
        firsts = self.offsets[:-1].searchsorted(np.arange(0, arcs * (arcs > _SMALL), _BATCH))
        #: The first row of each batch, and that of the next.
        self._batches = list(pairwise(dict.fromkeys([0, *firsts.tolist(), len(self._rows)])))

    @property
    def has_changed(self) -> bool:
        """Whether the rows now have another number of arcs."""
        return bool(sum(map(len, self._rows)) != self.offsets[-1])

    @functools.cached_property
    def kinds(self) -> set[type]:
        """The types of the nodes."""
        return set(map(type, self.nodes))

    @functools.cached_property
    def positions(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def neighbours(self) -> Numbers:
        """Return by arc the position of its neighbour among the nodes."""
        if coding := _coding(self.nodes, self.kinds, is_large=len(self._batches) > 1):
            # An edge may name a node by an object that is only equal to it, as 1.0 is to 1.
            with suppress(struct.error, TypeError):
                if (found := self._neighbours(*coding)).min(initial=0) >= 0:
                    return found
        position_of = self.positions.__getitem__
        return self._neighbours(
            lambda nodes: _packed(list(map(position_of, nodes)), "i"),
            lambda packed: np.frombuffer(packed, np.int32),
        )

    def _neighbours(
        self, encode: Callable[[list[Any]], bytes], decode: Callable[[bytes], Numbers]
    ) -> Numbers:
        def block(first: int) -> bytes:
            batches = self._batches[first : first + _BLOCK]
            return b"".join([encode(_listed(self._rows[start:stop])) for start, stop in batches])

        if len(self._batches) <= _BLOCK:
            return decode(block(0)).copy()
        # Decoding needs no Python, so it goes on while the next block is read.
        with ThreadPoolExecutor(2) as pool:
            blocks = map(block, range(0, len(self._batches), _BLOCK))
            return np.concatenate(list(pool.map(decode, blocks)))

    def entries(self, is_wanted: Flags | None = None) -> Iterator[list[Any]]:
        """Yield in batches the arcs' attributes, or in a multigraph their attributes by key."""
        for start, stop in self._batches:
            entries = _listed(map(dict.values, self._rows[start:stop]))
            if is_wanted is None:
                yield entries
            else:
                flags = is_wanted[self.offsets[start] : self.offsets[stop]]
                yield list(compress(entries, flags.tobytes()))

    def attributes(self, is_wanted: Flags | None = None) -> Iterator[list[Attributes]]:
        """Yield in batches the attributes of the arcs' edges."""
        for entries in self.entries(is_wanted):
            yield _listed(map(methodcaller("values"), entries)) if self._is_multi else entries


def values_in(batch: list[Attributes], name: Any, default: Any) -> list[Any]:
    """Return one attribute of some edges."""
    gc.get_referents(*batch)  # This only lists all their values, to bring them into the cache.
    return [each.get(name, default) for each in batch]


def _listed(parts: Iterable[Iterable[Any]]) -> list[Any]:
    return functools.reduce(iadd, parts, [])


def _packed(integers: list[int], letter: str = "q") -> bytes:
    return struct.Struct(f"{len(integers)}{letter}").pack(*integers)


def _coding(nodes: list[Any], kinds: set[type], *, is_large: bool) -> _Coding | None:
    """Choose a quicker way to number these nodes than a dictionary, if there is one.

    A large dictionary would miss the cache several times for each, one miss after another.
    """
    if nodes and kinds <= INTEGERS:
        with suppress(struct.error):  # They are too great.
            integers = np.frombuffer(_packed(nodes), np.int64)
            least, most = int(integers.min()), int(integers.max())
            if most - least < _SPARSEST_TABLE * len(nodes):
                table = np.empty(most - least + 1, np.int32)
                table[integers - least] = np.arange(len(nodes))
                return _packed, lambda packed: table.take(np.frombuffer(packed, np.int64) - least)
            return _interned(nodes, _packed, _words) if is_large else None
    if not is_large:
        return None
    if kinds == {str} and _END not in "".join(nodes):
        return _interned(nodes, _joined, _texts)
    return _interned(nodes, lambda some: _packed(list(map(hash, some))), _words)


def _interned(
    nodes: list[Any], encode: Callable[[list[Any]], bytes], split: Callable[[bytes], Spans]
) -> _Coding | None:
    """Number nodes by their bytes, unless two have the same."""
    known = Interner(len(nodes))
    known.add(split(encode(nodes)))
    if known.size < len(nodes):
        return None
    return encode, lambda packed: known.find(split(packed)).view(np.int32)


def _words(packed: bytes) -> Spans:
    starts = np.arange(0, len(packed), 8)
    return Spans(np.frombuffer(packed, np.uint8), starts, starts + 8)


def _joined(texts: list[str]) -> bytes:
    return (_END.join(texts) + _END).encode(errors="surrogatepass") if texts else b""


def _texts(joined: bytes) -> Spans:
    data = np.frombuffer(joined, np.uint8)
    ends = np.flatnonzero(data == ord(_END))
    return Spans(data, np.r_[0, ends + 1][:-1], ends)
