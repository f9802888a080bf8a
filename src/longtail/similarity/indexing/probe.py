"""The kernel that probes an inverted index with other strings, and verifies what it finds.

Nearly every step misses the processor's cache. So strings go through the steps in batches, and each
step starts the loads that the next will need:

1. `_find_live_keys` makes the keys, and drops those that their bucket certainly lacks.
2. `_scan_postings` reads a key's posting list through the signature filter.
3. `_count_hits` makes a candidate of each string that enough different keys have hit.
4. `_verify` applies the histogram filter, and then the metric's verifier.

A `probe` is a string's number in the probing partition, and a `place` its number in the index.
Lists are appended to without a branch: write the element, and add 0 or 1 to the length.
"""

from typing import Any, NamedTuple

from longtail.kernels.arrays import Array, Bytes, Longs
from longtail.kernels.bits import popcount, prefetch, shift_right, signed
from longtail.kernels.jit import helper, kernel
from longtail.similarity.indexing import filters, keys
from longtail.similarity.indexing.filters import CLASSES
from longtail.similarity.indexing.inverted import InvertedIndex, bit_of, tag_of
from longtail.similarity.indexing.keys import KeyTemplate
from longtail.similarity.metrics.verifiers import Verifier, measure, passes, prepare, release
from longtail.similarity.strings.partitions import Pairs, Strings, group_of

#: The cells of `counters`. The planner prices the first five. `_EFFORT` is the work of this call,
#: and `STAMP` numbers the probes, so that `hits` need not be cleared between them.
STRINGS, KEYS, SCANNED, PASSED, VERIFIED, _EFFORT, STAMP = range(7)
#: The keys in a batch.
BATCH = 256

#: After so much work the kernel returns, so that a job can be cancelled.
_EFFORT_PER_CALL = 1 << 27
#: How many keys ahead a posting list is prefetched.
_AHEAD = 10
_LOW_HALF = 0xFFFF_FFFF
#: Follows the last live key. Its probe is above every real one.
_SENTINEL = (_LOW_HALF >> 1) << 32


class ProbeBuffers(NamedTuple):
    """Working memory. `a : b` is a word with `a` in its high half and `b` in its low half."""

    #: The hash of each prefix of one string.
    prefixes: Longs
    #: A batch's keys, probe by probe.
    keys: Longs
    #: `probe : the key's number`, for the keys that the index may have.
    live: Longs
    #: `label : place`, for one probe's postings that passed the signature filter.
    passed: Longs
    #: `probe : place`, for the pairs to verify.
    candidates: Longs
    #: By place: the stamp of the last probe to hit it, above that key's label (24 bits), above the
    #: number of labels with which that probe has hit it (8 bits).
    hits: Longs
    #: The histogram of the probe that is being verified.
    histogram: Bytes
    counters: Longs


@kernel
def probe_partitions(
    verifier: Verifier,
    index: InvertedIndex,
    indexed: Strings,
    probes: Strings,
    partitions: Array,
    first_partition: int,
    first_probe: int,
    is_self: bool,
    template: KeyTemplate,
    buffers: ProbeBuffers,
    out: Pairs,
) -> tuple[int, int, int, bool]:
    """Search on from a probe of one of `partitions`, until `out` is full or it is time to pause.

    `out` must have room for `index.size` pairs, the most that one probe can find. Returns the
    partition and probe at which to go on, the number of pairs, and whether `template` had room.
    """
    found = buffers.counters[_EFFORT] = 0
    for number in range(first_partition, len(partitions)):
        part = partitions[number]
        count, terms = keys.write_template(index.scheme, part.length, part.limit, True, template)
        if terms > len(template.terms):
            return number, 0, found, False
        first = first_probe if number == first_partition else 0
        size = (part.stop - part.first + part.step - 1) // part.step
        # Whether these are the indexed strings themselves, whose pairs must be found only once.
        is_own = is_self and part.length == index.scheme.length
        while first < size:
            stop = min(first + max(BATCH // max(count, 1), 1), size)
            live = _find_live_keys(
                index, probes, part, first, stop, is_own, template, count, terms, buffers
            )
            reached, found = _match_batch(
                verifier, index, indexed, probes, part, first, live, is_own,
                template, count, buffers, out, found,
            )  # fmt: skip
            buffers.counters[STRINGS] += min(reached, stop) - first
            buffers.counters[KEYS] += (min(reached, stop) - first) * count
            if reached < stop or buffers.counters[_EFFORT] > _EFFORT_PER_CALL:
                return number, min(reached, stop), found, True
            first = stop
    return len(partitions), 0, found, True


@helper
def _find_live_keys(
    index: InvertedIndex,
    probes: Strings,
    part: Any,
    first: int,
    stop: int,
    is_own: bool,
    template: KeyTemplate,
    count: int,
    terms: int,
    buffers: ProbeBuffers,
) -> int:
    """Make `count` keys for each probe of a batch. List those the index may have; say how many."""
    for probe in range(first, stop):
        start = part.start + probe * part.step * part.length
        text = probes.symbols[start : start + part.length]
        group, at = group_of(probes, part.first + probe * part.step), (probe - first) * count
        keys.make_keys(text, group, template, count, terms, buffers.prefixes, buffers.keys, at)
        for made in range(at, at + count):
            prefetch(index.buckets, shift_right(buffers.keys[made], index.shift))
    live = 0
    for probe in range(first, stop):
        # A string that is in the index would always find its own unshifted keys once.
        place = part.first + probe * part.step - index.first
        is_indexed = is_own and index.step == 1 and 0 <= place < index.size
        for number in range(count):
            key = buffers.keys[(probe - first) * count + number]
            bucket = index.buckets[shift_right(key, index.shift)]
            bits = bucket.twice if is_indexed & template.unshifted[number] else bucket.once
            buffers.live[live] = (probe << 32) | number
            live += (bits & bit_of(key)) != 0
    buffers.live[live] = _SENTINEL
    buffers.counters[_EFFORT] += 8 * count * (stop - first)
    return live


@helper
def _match_batch(
    verifier: Verifier,
    index: InvertedIndex,
    indexed: Strings,
    probes: Strings,
    part: Any,
    first: int,
    live: int,
    is_own: bool,
    template: KeyTemplate,
    count: int,
    buffers: ProbeBuffers,
    out: Pairs,
    found: int,
) -> tuple[int, int]:
    """Find a batch's pairs. Return the first probe with no room, or the sentinel's, and `found`."""
    at = waiting = 0
    while at <= live:
        probe = buffers.live[at] >> 32
        must_stop = at == live or found + waiting + index.size > len(out.left)
        if must_stop or waiting > BATCH:
            found = _verify(verifier, index, indexed, probes, part, waiting, buffers, out, found)
            waiting = 0
        if must_stop:
            break
        below = index.size
        if is_own:  # A string is compared only with those before it.
            position = part.first + probe * part.step
            below = min(below, (position - index.first + index.step - 1) // index.step)
        start = part.start + probe * part.step * part.length
        signature = filters.signature_of(index.scheme.is_set, probes.symbols, start, part.length)
        buffers.counters[STAMP] += 1
        passed, is_whole = 0, True
        while buffers.live[at] >> 32 == probe:
            number, soon = buffers.live[at] & _LOW_HALF, buffers.live[min(at + _AHEAD, live - 1)]
            key_soon = buffers.keys[((soon >> 32) - first) * count + (soon & _LOW_HALF)]
            prefetch(index.postings, index.buckets[shift_right(key_soon, index.shift)].start)
            key, label = buffers.keys[(probe - first) * count + number], template.labels[number]
            passed = _scan_postings(index, part, key, label, signature, below, passed, buffers)
            at += 1
            if passed > BATCH or buffers.live[at] >> 32 != probe:
                waiting = _count_hits(index, indexed, probe, passed, is_whole, waiting, buffers)
                passed, is_whole = 0, False
    return probe, found


@helper
def _scan_postings(
    index: InvertedIndex,
    part: Any,
    key: int,
    label: int,
    signature: int,
    below: int,
    passed: int,
    buffers: ProbeBuffers,
) -> int:
    """Add a key's postings before place `below` to the `passed` ones, if their signatures allow."""
    # The most symbols that the probe may lack, and that it may have beyond the indexed string's.
    growth = part.length - index.scheme.length
    most_lacking, most_extra = part.limit - max(growth, 0), part.limit + min(growth, 0)
    if index.scheme.is_set:
        most_lacking, most_extra = index.scheme.length - part.limit, part.length - part.limit
    elif not index.scheme.has_substitutions:
        most_lacking, most_extra = (part.limit - growth) >> 1, (part.limit + growth) >> 1
    bucket, tag, scanned = shift_right(key, index.shift), tag_of(key), 0
    for at in range(signed(index.buckets[bucket].start), signed(index.buckets[bucket + 1].start)):
        posting = index.postings[at]
        if posting.place >= below:
            break
        buffers.passed[passed] = (label << 32) | posting.place
        lacking = popcount(posting.signature & ~signature)
        extra = popcount(signature & ~posting.signature)
        passed += (lacking <= most_lacking) & (extra <= most_extra) & (posting.tag == tag)
        scanned += posting.tag == tag
    buffers.counters[SCANNED] += scanned
    buffers.counters[_EFFORT] += scanned
    return passed


@helper
def _count_hits(
    index: InvertedIndex,
    indexed: Strings,
    probe: int,
    passed: int,
    is_whole: bool,
    waiting: int,
    buffers: ProbeBuffers,
) -> int:
    """The count filter: a place joins the `waiting` candidates, once, when enough labels hit it.

    Keys with one label come together, so a hit is new if its label is not the last one's.
    `is_whole` is false if some of this probe's hits have been counted already.
    """
    stamp, first = buffers.counters[STAMP] << 32, waiting
    # A probe's only hit needs no counting, which would miss the cache.
    is_alone = is_whole and passed == 1
    if is_alone:
        buffers.candidates[waiting] = (probe << 32) | (buffers.passed[0] & _LOW_HALF)
        waiting += index.scheme.needed == 1
    for at in range(0 if is_alone else passed):
        place, label = buffers.passed[at] & _LOW_HALF, buffers.passed[at] >> 32
        mark, last = stamp | (label << 8), buffers.hits[place]
        hits, is_new = (last & 255) if last >= stamp else 0, (last >> 8) != (mark >> 8)
        buffers.hits[place] = mark | min(hits + is_new, 255)
        buffers.candidates[waiting] = (probe << 32) | place
        waiting += is_new & (hits + 1 == index.scheme.needed)
    for at in range(first, min(waiting, BATCH)):
        place = buffers.candidates[at] & _LOW_HALF
        prefetch(indexed.rows, index.first + place * index.step)
        if len(index.histograms):
            prefetch(index.histograms, place * CLASSES)
        else:
            prefetch(indexed.symbols, index.start + place * index.step * index.scheme.length)
    buffers.counters[PASSED] += passed
    return waiting


@helper
def _verify(
    verifier: Verifier,
    index: InvertedIndex,
    indexed: Strings,
    probes: Strings,
    part: Any,
    waiting: int,
    buffers: ProbeBuffers,
    out: Pairs,
    found: int,
) -> int:
    """Add the `waiting` candidates that truly match to the `found` pairs in `out`."""
    length, histograms, at, verified = index.scheme.length, index.histograms, 0, 0
    # A substitution changes two cells of a histogram, and an insertion or deletion one.
    widest = part.limit + index.scheme.has_substitutions * (part.limit - abs(part.length - length))
    while at < waiting:
        probe = buffers.candidates[at] >> 32
        position, own = part.first + probe * part.step, part.start + probe * part.step * part.length
        query, is_prepared = probes.symbols[own : own + part.length], False
        if len(histograms):
            filters.fill_histogram(query, 0, len(query), buffers.histogram, 0)
        while at < waiting and buffers.candidates[at] >> 32 == probe:
            place, at = buffers.candidates[at] & _LOW_HALF, at + 1
            if len(histograms) and (
                filters.histogram_gap(buffers.histogram, histograms, place * CLASSES) > widest
            ):
                continue
            if not is_prepared:  # Not before, since the histograms often leave no candidate.
                prepare(verifier, query)
                is_prepared = True
            start = index.start + place * index.step * length
            other = index.first + place * index.step
            value = measure(verifier, query, indexed.symbols[start : start + length], part.limit)
            verified += 1
            # A key includes its string's group, but keys can collide.
            if passes(index.scheme.is_set, value, part.limit) and (
                group_of(indexed, other) == group_of(probes, position)
            ):
                out.left[found], out.right[found] = probes.rows[position], indexed.rows[other]
                out.values[found] = value
                found += 1
        if is_prepared:
            release(verifier, query)
    buffers.counters[VERIFIED] += verified
    buffers.counters[_EFFORT] += verified * 4 * length
    return found
