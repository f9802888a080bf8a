"""An index of strings of one length, and the search of it for the matches of other strings."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes, Ids, Longs
from longtail.kernels.bits import popcount, prefetch, shift_right, signed
from longtail.kernels.jit import helper, kernel
from longtail.similarity import distances, filters, keys
from longtail.similarity.distances import OSA, OVERLAP, WORD
from longtail.similarity.filters import CLASSES, LONG
from longtail.similarity.keys import Recipe, Scheme
from longtail.similarity.symbols import Strings

#: A hashed segment record: some bits of its key, and its string's place in the index.
ENTRY = np.dtype([("signature", "i8"), ("tag", "u4"), ("place", "u4")])
#: An entry, its key while it is being placed, and its share of the buckets.
BYTES_PER_KEY = ENTRY.itemsize + 16
#: What a search counts, in `_Work.tally`.
STRINGS, KEYS, SCANNED, PASSED, VERIFIED, _STAMP = range(6)

_PAIRS_AT_ONCE, _PASSED_AT_ONCE, _STEPS_AT_ONCE = 1 << 17, 1 << 10, 1 << 27
_TAG = 0xFFFF_FFFF


class Pairs(NamedTuple):
    left: Ids
    right: Ids
    values: Ids


class Index(NamedTuple):
    """`size` strings: every `step`-th from `first`. The first's symbols are at `start`."""

    scheme: Scheme
    size: int
    first: int
    step: int
    start: int
    #: A key, shifted right, is a bucket. Its entries start here, in order of their places.
    shift: int
    buckets: Ids
    entries: Array
    histograms: Bytes


class _Work(NamedTuple):
    prefixes: Longs
    keys: Longs
    #: Entries that passed the signatures, as a label and a place; then those to verify.
    passed: Longs
    candidates: Ids
    #: By place: the stamp of the last string that met it, the label that it met it by, and its hits.
    met: Longs
    #: By symbol: the bits of its places in the string that is sought.
    places: Longs
    furthest: Longs
    histogram: Bytes
    tally: Longs


def keys_per_string(scheme: Scheme) -> int:
    if scheme.metric == OVERLAP and scheme.joined:
        return min(scheme.length - scheme.limit + scheme.needed, scheme.length)
    return math.comb(scheme.limit + max(scheme.joined, scheme.needed), scheme.joined)


def build_index(strings: Strings, run: Any, scheme: Scheme) -> Index:
    first, stop, step, start = (int(run[field]) for field in ("first", "stop", "step", "start"))
    size, each = len(range(first, stop, step)), keys_per_string(scheme)
    bits = max((size * each).bit_length(), 2)
    has_histograms = scheme.length > LONG and scheme.metric != OVERLAP
    index = Index(
        *(scheme, size, first, step, start, 64 - bits),
        np.zeros((1 << bits) + 2, np.uint32),
        arrow.empty(size * each, ENTRY),
        np.empty(size * CLASSES * has_histograms, np.uint8),
    )
    recipe = keys.new_recipe(each * max(scheme.joined, 1), scheme.joined)
    _build(
        index,
        strings,
        recipe,
        np.empty(scheme.length + 1, np.int64),
        arrow.empty(size * each, np.int64),
    )
    return index


class Searcher:
    """The buffers with which one thread searches an index."""

    def __init__(
        self,
        index: Index,
        strings: Strings,
        alphabet: int,
        longest: int,
        room: int = _PAIRS_AT_ONCE,
    ) -> None:
        self._index, self._strings = index, strings
        is_set = index.scheme.metric == OVERLAP
        self._recipe = keys.new_recipe(256, index.scheme.joined)
        self._out = Pairs(*np.empty((3, room + index.size), np.uint32))
        self._work = _Work(
            prefixes=np.empty(longest + 1, np.int64),
            keys=np.empty(256, np.int64),
            passed=np.empty(_PASSED_AT_ONCE + len(index.entries) + 1, np.int64),
            candidates=np.empty(index.size + 1, np.uint32),
            met=np.zeros(index.size, np.int64),
            places=np.zeros(0 if is_set else alphabet, np.int64),
            furthest=np.empty(2 * index.scheme.limit + 3, np.int64),
            histogram=np.empty(CLASSES, np.uint8),
            tally=np.zeros(_STAMP + 1, np.int64),
        )

    @property
    def tally(self) -> Longs:
        return self._work.tally

    def search(self, sought: Strings, runs: Array, is_self: bool) -> Iterator[Pairs]:
        """Yield the rows of sought and indexed strings that match, in buffers that are used again.

        If `is_self`, a string is compared only with those of its length that precede it.
        """
        run = done = 0
        while run < len(runs):
            run, done, found, fits = _search(
                self._index,
                self._strings,
                sought,
                runs,
                run,
                done,
                is_self,
                self._recipe,
                self._work,
                self._out,
            )
            yield Pairs(self._out.left[:found], self._out.right[:found], self._out.values[:found])
            if not fits:
                self._recipe = keys.new_recipe(
                    4 * len(self._recipe.terms), self._index.scheme.joined
                )
                self._work = self._work._replace(keys=np.empty(len(self._recipe.terms), np.int64))


@helper
def _group(strings: Strings, position: int) -> int:
    return signed(strings.groups[position]) if len(strings.groups) else 0


@kernel
def _build(index: Index, strings: Strings, recipe: Recipe, prefixes: Longs, made: Longs) -> None:
    scheme, buckets, length = index.scheme, index.buckets, index.scheme.length
    each, terms = keys.write_recipe(scheme, length, scheme.limit, False, recipe)
    for place in range(index.size):
        start, group = (
            index.start + place * index.step * length,
            _group(strings, index.first + place * index.step),
        )
        keys.make_keys(
            strings.symbols,
            start,
            length,
            group,
            recipe,
            each,
            terms,
            prefixes,
            made[place * each :],
        )
    for at in range(len(made)):
        buckets[shift_right(made[at], index.shift) + 2] += 1
    for bucket in range(2, len(buckets)):
        buckets[bucket] += buckets[bucket - 1]
    for place in range(index.size):
        start = index.start + place * index.step * length
        signature = filters.signature_of(scheme.metric, strings.symbols, start, length)
        if len(index.histograms):
            filters.fill_histogram(
                strings.symbols, start, length, index.histograms, place * CLASSES
            )
        for at in range(place * each, (place + 1) * each):
            prefetch(buckets, shift_right(made[min(at + 32, len(made) - 1)], index.shift))
            prefetch(
                index.entries,
                buckets[shift_right(made[min(at + 16, len(made) - 1)], index.shift) + 1],
            )
            cursor = shift_right(made[at], index.shift) + 1
            entry = index.entries[buckets[cursor]]
            entry.signature, entry.tag, entry.place = signature, made[at] >> 8 & _TAG, place
            buckets[cursor] += 1


@kernel
def _search(
    index: Index,
    strings: Strings,
    sought: Strings,
    runs: Array,
    first_run: int,
    done: int,
    is_self: bool,
    recipe: Recipe,
    work: _Work,
    out: Pairs,
) -> tuple[int, int, int, bool]:
    """Search on from string `done` of a run, until `out` is full or it is time to look up.

    Returns where to go on, the pairs found, and whether the recipe had room.
    """
    found, scheme = 0, index.scheme
    enough = _steps(work.tally, scheme.length) + _STEPS_AT_ONCE
    for number in range(first_run, len(runs)):
        run = runs[number]
        count, terms = keys.write_recipe(scheme, run.length, run.limit, True, recipe)
        if terms > len(recipe.terms):
            return number, 0, found, False
        for turn in range(
            done if number == first_run else 0, (run.stop - run.first + run.step - 1) // run.step
        ):
            position = run.first + turn * run.step
            if found + index.size > len(out.left) or _steps(work.tally, scheme.length) > enough:
                return number, turn, found, True
            start, group = run.start + turn * run.step * run.length, _group(sought, position)
            below = index.size
            if is_self and run.length == scheme.length:
                below = min(below, (position - index.first + index.step - 1) // index.step)
            keys.make_keys(
                sought.symbols,
                start,
                run.length,
                group,
                recipe,
                count,
                terms,
                work.prefixes,
                work.keys,
            )
            signature = filters.signature_of(scheme.metric, sought.symbols, start, run.length)
            candidates = _candidates(index, run, signature, below, count, recipe.labels, work)
            if candidates:
                text = sought.symbols[start : start + run.length]
                found = _verify(
                    index,
                    strings,
                    text,
                    sought.rows[position],
                    group,
                    run.limit,
                    candidates,
                    work,
                    out,
                    found,
                )
    return len(runs), 0, found, True


@helper
def _steps(tally: Longs, length: int) -> int:
    return int(8 * tally[KEYS] + tally[SCANNED] + 4 * length * tally[VERIFIED])


@helper
def _candidates(
    index: Index, run: Any, signature: int, below: int, count: int, labels: Longs, work: _Work
) -> int:
    """List the places before `below` that share enough keys and pass the signatures."""
    scheme, buckets, made = index.scheme, index.buckets, work.keys
    # How many symbols each string may have that the other lacks.
    theirs, ours = (
        run.limit - max(run.length - scheme.length, 0),
        run.limit - max(scheme.length - run.length, 0),
    )
    if scheme.metric == OVERLAP:
        theirs, ours = scheme.length - run.limit, run.length - run.limit
    for key in range(count):
        prefetch(buckets, shift_right(made[key], index.shift))
    for key in range(count):
        prefetch(index.entries, buckets[shift_right(made[key], index.shift)])
    work.tally[_STAMP] += 1
    passed = candidates = scanned = 0
    for key in range(count):
        bucket, tag, label = (
            shift_right(made[key], index.shift),
            made[key] >> 8 & _TAG,
            labels[key] << 32,
        )
        for at in range(signed(buckets[bucket]), signed(buckets[bucket + 1])):
            entry = index.entries[at]
            if entry.place >= below:
                break
            work.passed[passed] = label | entry.place
            is_near = (popcount(entry.signature & ~signature) <= theirs) & (
                popcount(signature & ~entry.signature) <= ours
            )
            passed, scanned = passed + (is_near & (entry.tag == tag)), scanned + (entry.tag == tag)
        if passed > _PASSED_AT_ONCE or key == count - 1:
            passed, candidates = 0, _count_hits(passed, scheme.needed, candidates, work)
    work.tally[STRINGS] += 1
    work.tally[KEYS] += count
    work.tally[SCANNED] += scanned
    return candidates


@helper
def _count_hits(passed: int, needed: int, candidates: int, work: _Work) -> int:
    """Count distinct labels. A place becomes a candidate, once, when it has as many as needed."""
    stamp = work.tally[_STAMP] << 32
    for at in range(passed):
        place, mark = work.passed[at] & _TAG, stamp | work.passed[at] >> 32 << 8
        met = work.met[place]
        hits, is_new = met & 255 if met >= stamp else 0, met >> 8 != mark >> 8
        work.met[place] = mark | min(hits + is_new, 255)
        work.candidates[candidates] = place
        candidates += is_new & (hits + 1 == needed)
    work.tally[PASSED] += passed
    return candidates


@helper
def _verify(
    index: Index,
    strings: Strings,
    text: Array,
    row: int,
    group: int,
    limit: int,
    candidates: int,
    work: _Work,
    out: Pairs,
    found: int,
) -> int:
    metric, length = index.scheme.metric, index.scheme.length
    in_word = metric <= OSA and 0 < len(text) <= WORD
    for at in range(len(text) if in_word else 0):
        work.places[text[at]] |= 1 << at
    if len(index.histograms):
        filters.fill_histogram(text, 0, len(text), work.histogram, 0)
    for at in range(candidates):
        place = signed(work.candidates[at])
        if len(index.histograms) and filters.histogram_gap(
            work.histogram, index.histograms, place * CLASSES
        ) > 2 * limit - abs(len(text) - length):
            continue
        start, position = (
            index.start + place * index.step * length,
            index.first + place * index.step,
        )
        if in_word:
            value = distances.bit_parallel(
                work.places, len(text), strings.symbols, start, start + length, metric == OSA
            )
        else:
            value = distances.value_of(
                metric, text, strings.symbols[start : start + length], limit, work.furthest
            )
        out.left[found], out.right[found], out.values[found] = row, strings.rows[position], value
        found += distances.passes(metric, value, limit) & (_group(strings, position) == group)
        work.tally[VERIFIED] += 1
    for at in range(len(text) if in_word else 0):
        work.places[text[at]] = 0
    return found
