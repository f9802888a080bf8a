"""The planner, which chooses a key scheme for each length partition by trying some on a sample.

A higher K makes more keys, which costs a known time, and fewer chance hits, whose cost the sample
shows. K rises for as long as that pays. The same sample foretells the number of pairs.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from longtail.kernels.arrays import Array
from longtail.similarity.indexing import probe
from longtail.similarity.indexing.inverted import build_index
from longtail.similarity.indexing.keys import KeyScheme, keys_per_string
from longtail.similarity.indexing.searcher import Searcher
from longtail.similarity.metrics.base import PartitionedMetric
from longtail.similarity.strings.partitions import Strings, narrow, size_of

#: Nanoseconds to index a key, probe with one, scan a posting, count a hit, and verify a symbol.
_INDEXED, _PROBED, _SCANNED, _PASSED, _VERIFIED = 22, 14, 2.5, 5, 2.5
#: A length whose strings can be compared with all their partners in this long needs no sample.
_TRIVIAL = 200_000
#: A plan is reused for a task that is at most so many times as large, with strings at most so many
#: times as long. If under `_FEW_HITS` of its time goes on hits, any longer length will do.
_LIKE_SIZE, _LIKE_LENGTH, _FEW_HITS = 4, 1.1, 0.25
#: A sample indexes at least so many strings, and at least one in so many.
_LEAST_INDEXED, _INDEXED_SHARE = 300, 50
#: It probes with about so many strings, but with at most one in so many.
_PROBES, _LEAST_STEP = 200, 40
_SHORT_PERIODS = 2 * 3 * 5 * 7
#: A higher K clearly gains if it takes this share of the time. Hits swamp a plan that takes so many
#: times as long as its keys.
_CLEAR_GAIN, _SWAMPED = 0.7, 8
#: No scheme is tried that has more joined keys for a string, or a higher K.
_MOST_KEYS, _HIGHEST_K = 500, 64


class JoinTask(NamedTuple):
    """A length partition to index, and the partitions that probe it, with their limits set."""

    indexed: Any
    probes: Array


class JoinSettings(NamedTuple):
    """What all the tasks of a join have in common."""

    metric: PartitionedMetric
    alphabet_size: int
    is_self: bool
    #: The K that the user asked for.
    segments: int | None


class LoadedTask(NamedTuple):
    """A task, with the strings to which its partitions refer."""

    task: JoinTask
    indexed: Strings
    probes: Strings


class TaskPlan(NamedTuple):
    """A task's key scheme, with estimates of its time and of the pairs that it will find."""

    scheme: KeyScheme
    nanoseconds: float
    pairs: float
    #: The part of `nanoseconds` that goes on hits: scanning, counting and verifying.
    hit_time: float = 0


def plan_tasks(
    settings: JoinSettings, load: Callable[[JoinTask], LoadedTask], tasks: list[JoinTask]
) -> list[TaskPlan]:
    """Plan tasks of rising length. A sampled plan is the model for later tasks that are like it."""
    plans: list[TaskPlan] = []
    model, model_size = None, 0
    for task in tasks:
        size, length = _comparisons(task), int(task.indexed["length"])
        limit = settings.metric.loosest(task.probes["limit"])
        if model and size <= _LIKE_SIZE * model_size and _can_reuse(model, length, limit):
            scheme, scale = model.scheme._replace(length=length, limit=limit), size / model_size
            nanoseconds = _key_time(scheme, task) + model.hit_time * scale
            plans.append(TaskPlan(scheme, nanoseconds, model.pairs * scale))
        else:
            plans.append(plan_task(settings, load(task), limit=limit))
            model, model_size = plans[-1] if plans[-1].scheme.joined else None, size
    return plans


def plan_task(settings: JoinSettings, loaded: LoadedTask, *, limit: int) -> TaskPlan:
    """Find the cheapest scheme for a task. `limit` is the loosest that its index must allow for."""
    task, metric, forced = loaded.task, settings.metric, settings.segments
    length, comparisons = int(task.indexed["length"]), _comparisons(task)
    unfiltered = KeyScheme(
        metric.is_set, metric.has_indels, metric.has_substitutions, metric.has_swaps, length, limit
    )
    all_pairs = comparisons * _VERIFIED * (length + 1) if forced is None else math.inf
    if all_pairs < _TRIVIAL:
        return TaskPlan(unfiltered, _TRIVIAL, pairs=0)
    best: TaskPlan | None = None
    for family in _scheme_families(unfiltered, forced):
        least = 1
        for scheme in family:
            if (key_time := _key_time(scheme, task)) > (best.nanoseconds if best else all_pairs):
                break
            if scheme.joined < least and scheme is not family[-1]:
                continue
            plan = _try_on_sample(settings, loaded, scheme)
            if best is None or plan.nanoseconds < _CLEAR_GAIN * best.nanoseconds:
                best = plan
                continue
            is_better = plan.nanoseconds < best.nanoseconds
            best = plan if is_better else best
            if scheme.joined > 1 and best.nanoseconds > _SWAMPED * key_time:
                # Nothing is gained while a key can lie wholly in what all strings share, such as
                # the beginning of an address. So go on, in longer steps.
                least = scheme.joined * 3 // 2
            elif not is_better and (scheme.needed > 1 or scheme.joined > best.scheme.joined + 1):
                break  # Joined keys get a second chance, as where their segments fall is luck.
    # One scan of every signature may still be cheaper than any keys.
    if best is None or (forced is None and best.nanoseconds > comparisons * _SCANNED):
        plan = _try_on_sample(settings, loaded, unfiltered)
        best = plan if best is None or plan.nanoseconds < best.nanoseconds else best
    return best


def indexing_time(scheme: KeyScheme, task: JoinTask) -> float:
    """Estimate the nanoseconds that building a task's index takes."""
    return _INDEXED * keys_per_string(scheme) * int(size_of(task.indexed))


def _can_reuse(model: TaskPlan, length: int, limit: int) -> bool:
    """A plan suits about its own length. Where it had few hits, longer strings will have fewer."""
    scheme = model.scheme
    if max(scheme.joined, scheme.needed) > _highest_k(scheme._replace(length=length, limit=limit)):
        return False
    is_sparse = model.hit_time < _FEW_HITS * model.nanoseconds and limit == scheme.limit
    return is_sparse or length <= _LIKE_LENGTH * scheme.length


def _highest_k(scheme: KeyScheme) -> int:
    """Each segment needs a symbol, and two sets need share no more tokens than their limit."""
    return min(scheme.limit if scheme.is_set else scheme.length - scheme.limit, _HIGHEST_K)


def _comparisons(task: JoinTask) -> int:
    """The number of pairs that brute force would compare."""
    probes = sum(len(range(*partition[1:4])) for partition in task.probes.tolist())
    return int(size_of(task.indexed)) * probes


def _scheme_families(unfiltered: KeyScheme, forced: int | None) -> Iterator[list[KeyScheme]]:
    """The schemes that join K segments into a key, and those that count K, each by rising K."""
    is_set, highest = unfiltered.is_set, _highest_k(unfiltered)
    choices = range(1, highest + 1) if forced is None else [min(forced, highest)] * (highest > 0)
    if not is_set:
        joined = (unfiltered._replace(joined=k) for k in choices)
        yield [each for each in joined if each.joined == 1 or keys_per_string(each) <= _MOST_KEYS]
    if is_set or forced or unfiltered.limit > 2:
        yield [unfiltered._replace(joined=1, needed=k) for k in choices if is_set or k > 1]


def _key_time(scheme: KeyScheme, task: JoinTask) -> float:
    """Estimate the nanoseconds that go on indexing and probing with keys, before any hit."""
    # A probe makes each key at several shifts: roughly those of one segment, to this power.
    power = min(scheme.joined, max(scheme.limit, 1), 1 + scheme.limit / 2) * scheme.has_indels
    probed = 0.0
    for length, first, stop, step, _, limit in task.probes.tolist():
        growth = abs(length - scheme.length)
        slack = (limit - growth) / 2 * scheme.has_indels
        shifts = (1 + slack + growth * (slack > 0) / 4) ** power
        # Writing a partition's template is priced as ten more strings.
        probed += (len(range(first, stop, step)) + 10) * shifts
    return indexing_time(scheme, task) + keys_per_string(scheme) * _PROBED * probed


def _try_on_sample(settings: JoinSettings, loaded: LoadedTask, scheme: KeyScheme) -> TaskPlan:
    """Join a sample of each side, and scale what the search counted up to the whole task."""
    task = loaded.task
    indexed, probes = np.asarray(task.indexed).copy(), task.probes.copy()
    indexed["step"] = max(1, min(size_of(indexed) // _LEAST_INDEXED, _INDEXED_SHARE))
    least = max(_LEAST_STEP, int(size_of(probes).sum()) // _PROBES)
    # Values often repeat in turn. In step with them, the two samples might never meet.
    periods = _SHORT_PERIODS * int(indexed["step"])
    probes["step"] = step = next(n for n in itertools.count(least) if math.gcd(n, periods) == 1)
    # From the middle of each step, so that the two samples are not the same strings.
    middles = probes["first"] + np.minimum(step, size_of(task.probes)) // 2
    probes = narrow(probes, middles, probes["stop"])
    searcher = Searcher(
        settings.metric,
        build_index(loaded.indexed, indexed, scheme),
        loaded.indexed,
        alphabet_size=settings.alphabet_size,
        longest=int(probes["length"].max()),
        room=1 << 12,
    )
    matches = searcher.search(loaded.probes, probes, is_self=settings.is_self)
    pairs = sum(len(found.left) for found in matches)
    counters = searcher.counters.tolist()
    probe_scale = int(size_of(task.probes).sum()) / counters[probe.STRINGS]
    scale = probe_scale * int(size_of(task.indexed)) / int(size_of(indexed))
    hit_time = _SCANNED * counters[probe.SCANNED] + _PASSED * counters[probe.PASSED]
    hit_time += _VERIFIED * (scheme.length + 4) * counters[probe.VERIFIED]
    key_time = indexing_time(scheme, task) + _PROBED * counters[probe.KEYS] * probe_scale
    return TaskPlan(scheme, key_time + hit_time * scale, pairs * scale, hit_time * scale)
