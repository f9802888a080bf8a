"""Routes: ways to give cells keys, so that any two that match have a key in common.

As in an index, one side has few keys, which are its *own*. The other side *probes* with every key
that a partner could own. In a join of a table with itself all rows probe, which includes their own
keys, but only in one direction, since a pair need be found only from one end.
"""

import sys
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.exchange import by_partition
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ids, Longs, offsets_of
from longtail.kernels.interner import Interner
from longtail.kernels.jit import kernel
from longtail.kernels.strings import as_spans, hashes
from longtail.similarity.indexing import keys
from longtail.similarity.indexing.keys import KeyScheme, KeyTemplate
from longtail.similarity.metrics.base import NEVER, EditMetric, Metric, PartitionedMetric, SetMetric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.searching.base import spans
from longtail.similarity.sharding.cells import mixed
from longtail.similarity.strings.alphabet import Alphabet, Numbering
from longtail.similarity.strings.decimals import Decimals
from longtail.similarity.strings.partitions import LONGEST

#: A cell that would have more keys than this goes to every bucket instead.
MOST_KEYS = 200
#: Pass-Join-K's K, for the keys that are tried.
_JOINED = (1, 2)
#: A share of a number that is more than its rounding to a float, and that of a sum.
_ROUNDING = 1e-14

_NONE = np.empty(0, np.int64)


class Role(Enum):
    OWNER = auto()
    PROBE = auto()
    BOTH = auto()


class Keys(NamedTuple):
    """The position of a cell for each of some keys below 2³², and the cells that have every key."""

    cells: Longs
    keys: Longs
    everywhere: Longs = _NONE


class Route(Protocol):
    def keys(self, column: pa.Array, role: Role) -> Keys:
        """Give keys to cells, of which none is null."""


def routes_for(metric: Metric, sample: pa.Array, buckets: int) -> Iterator[Route]:
    """The routes that suit a column, of which this is a sample, for about so many buckets."""
    if not metric.has_threshold:
        return
    if isinstance(metric, EditMetric | QuantityMetric):
        yield Bands.of(metric, sample, buckets)
    if isinstance(metric, EditMetric):
        yield from (Segments(metric, joined) for joined in _JOINED)
    if isinstance(metric, SetMetric):
        yield Prefixes.of(metric, sample)


class Bands(NamedTuple):
    """The length filter, or a tolerance: a key is a range of lengths or of values."""

    metric: EditMetric | QuantityMetric
    #: Where each band but the first begins.
    cuts: Array

    @classmethod
    def of(cls, metric: EditMetric | QuantityMetric, sample: pa.Array, count: int) -> "Bands":
        values = np.sort(_lengths(sample) if isinstance(metric, EditMetric) else _floats(sample))
        return cls(metric, np.unique(values[np.arange(1, count) * len(values) // count]))

    def keys(self, column: pa.Array, role: Role) -> Keys:
        own, least, greatest = self._reach(column)
        ends = least if role is Role.PROBE else own, own if role is Role.OWNER else greatest
        first, last = (np.searchsorted(self.cuts, each, side="right") for each in ends)
        is_wide = last - first >= MOST_KEYS
        return Keys(*spans(first, np.where(is_wide, first, last + 1)), np.flatnonzero(is_wide))

    def _reach(self, column: pa.Array) -> tuple[Array, Array, Array]:
        """Each cell's length or value, and bounds on those of its partners."""
        if isinstance(self.metric, EditMetric):
            lengths = _lengths(column)
            distinct, which = np.unique(lengths, return_inverse=True)
            partners = (_partners(self.metric, length)[0] for length in distinct.tolist())
            ends = np.array([each[[0, -1]] for each in partners]).reshape(-1, 2)
            return lengths, ends[which, 0], ends[which, 1]
        values, tolerance = _floats(column), min(self.metric.tolerance or 0, sys.float_info.max)
        with np.errstate(over="ignore"):
            reach = float(tolerance) * (1 + _ROUNDING) + np.abs(values) * _ROUNDING
            reach += sys.float_info.min
            return values, values - reach, values + reach


class Segments(NamedTuple):
    """Pass-Join-K: a key is the hash of a length and of `joined` segments of a string."""

    metric: EditMetric
    joined: int

    def keys(self, column: pa.Array, role: Role) -> Keys:
        offsets, data = arrow.as_bytes(column)
        text = data[offsets[0] : offsets[-1]].tobytes().decode()
        points = np.frombuffer(text.encode("utf-32-le"), np.uint32).copy()
        lengths = _lengths(column)
        starts, (firsts, by_length) = offsets_of(lengths), _group(lengths)
        template = keys.new_template(MOST_KEYS * self.joined, self.joined)
        cells, made, everywhere = [_NONE], [_NONE], [_NONE]
        for length in np.flatnonzero(np.diff(firsts)).tolist():
            own = by_length[firsts[length] : firsts[length + 1]]
            found, total = [], 0
            for scheme, limit in self._schemes(length, role):
                if scheme.limit >= MOST_KEYS:  # Then even its owners have too many keys.
                    total = MOST_KEYS + 1
                    break
                count, terms = _write_template(
                    scheme, length, limit, role is not Role.OWNER, template
                )
                total += count if terms <= len(template.terms) else MOST_KEYS + 1
                if total > MOST_KEYS:
                    break
                found.append(np.empty(len(own) * count, np.int64))
                prefixes = np.empty(length + 1, np.int64)
                _make_keys(
                    points, starts[own], scheme.length, template, count, terms, prefixes, found[-1]
                )
            if total > MOST_KEYS:
                everywhere.append(own)
            else:
                cells += [np.repeat(own, len(each) // len(own)) for each in found]
                made += found
        return Keys(np.concatenate(cells), mixed(np.concatenate(made)), np.concatenate(everywhere))

    def _schemes(self, length: int, role: Role) -> Iterator[tuple[KeyScheme, int]]:
        """The scheme of each length whose keys a string of this length needs, and their limit."""
        metric = self.metric
        kinds = False, metric.has_indels, metric.has_substitutions, metric.has_swaps
        for owner, limit in zip(*map(np.ndarray.tolist, _partners(metric, length)), strict=True):
            if owner == length or role is Role.PROBE or (role is Role.BOTH and owner > length):
                loosest = metric.loosest(_partners(metric, owner)[1])
                # Each segment needs a character. With none, all strings of a length have one key.
                joined = max(min(self.joined, owner - loosest), 0)
                yield KeyScheme(*kinds, owner, loosest, joined), limit


class Prefixes(NamedTuple):
    """The prefix filter: a key is one of a set's rarest tokens.

    It holds for any order of tokens, so their counts in a sample will do, and then their hashes.
    """

    metric: SetMetric
    tokens: Interner
    counts: Longs

    @classmethod
    def of(cls, metric: SetMetric, sample: pa.Array) -> "Prefixes":
        spelled, counts = Alphabet(metric, [sample]).census()
        tokens = Interner()
        tokens.add(spelled)
        return cls(metric, tokens, np.append(counts, 0))

    def keys(self, column: pa.Array, role: Role) -> Keys:
        alphabet = Alphabet(self.metric, [column])
        spelled = as_spans(alphabet.census()[0])
        hashed = hashes(spelled)
        # A token that the sample lacks has the last count, which is 0.
        counts = self.counts[np.minimum(self.tokens.find(spelled), len(self.counts) - 1)]
        order = np.lexsort((hashed, counts))
        alphabet.adopt(Numbering.of(self.metric, np.argsort(order)), slice(None))
        sets = alphabet.spell(0)
        sizes, which = np.unique(sets.lengths, return_inverse=True)
        lengths = np.array(list(map(self._prefix_length, sizes.tolist())), np.int64)[which]
        cells, places = spans(sets.offsets[:-1], sets.offsets[:-1] + lengths)
        return Keys(cells, mixed(hashed[order])[sets.values[places]])

    def _prefix_length(self, size: int) -> int:
        limits = _partners(self.metric, size)[1]
        return size - self.metric.loosest(limits) + 1 if len(limits) else 0


def _partners(metric: PartitionedMetric, length: int) -> tuple[Longs, Longs]:
    """The lengths that can match a length, and their limits."""
    lengths = metric.partner_lengths(length, max(LONGEST, length))
    limits = metric.limits(lengths, np.full(len(lengths), length))
    return lengths[limits != NEVER], limits[limits != NEVER]


def _lengths(column: pa.Array) -> Longs:
    return arrow.numbers(pc.utf8_length(column), np.int64)


def _group(lengths: Longs) -> tuple[Longs, Longs]:
    return by_partition(lengths, int(lengths.max(initial=0)) + 1)


def _floats(column: pa.Array) -> Array:
    units, scale = Decimals.of(column)
    return np.where(units < 0, -1.0, 1.0) * Decimals(np.abs(units), scale).as_floats()


@kernel
def _write_template(
    scheme: KeyScheme, length: int, limit: int, is_probing: bool, template: KeyTemplate
) -> tuple[int, int]:
    return keys.write_template(scheme, length, limit, is_probing, template)


@kernel
def _make_keys(
    points: Ids,
    starts: Longs,
    owner: int,
    template: KeyTemplate,
    count: int,
    terms: int,
    prefixes: Longs,
    made: Longs,
) -> None:
    """Make `count` keys for each string that begins at `starts`, for owners of that length.

    The strings are one shorter than `prefixes`.
    """
    for at, start in enumerate(starts):
        text = points[start : start + len(prefixes) - 1]
        keys.make_keys(text, owner, template, count, terms, prefixes, made, at * count)
