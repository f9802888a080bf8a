"""From a sample of baskets to the blend that would have predicted the newest of them best."""

import numpy as np

from longtail.atlas.building.blend import Blend
from longtail.atlas.building.fitting.ascent import LADDERS, ascend
from longtail.atlas.building.fitting.candidates import Ranker, find_candidates
from longtail.baskets.grouping import Baskets
from longtail.kernels.arrays import Flags
from longtail.patterns.per_item.indexing import number_users

#: With fewer baskets that have a pair, a fit would follow chance.
FEWEST_BASKETS = 1000
#: One basket in so many is held out.
_PARTS = 5
#: Rows of one time are a path if two steps between the same items go the same way this often.
#: Chance gives a half, and only an export that was sorted gives all.
_LEAST_AGREEMENT, _MOST_AGREEMENT = 0.7, 0.995


def fit_blend(sample: Baskets, ranker: Ranker, start: Blend) -> Blend:
    """Return `start` if the sample is too small."""
    if sample.items.rows < FEWEST_BASKETS:
        return start
    is_held_out, are_paths = _choose_held_out(sample), start.is_ordered and _are_paths(sample)
    if start.is_ordered and not are_paths:
        start = start.with_weights(**Blend().weights | {"next": min(LADDERS["next"])})
    training, held_out = (sample.take(np.flatnonzero(is_held_out == side)) for side in (0, 1))
    if not (training.items.rows and held_out.items.rows):
        return start
    candidates = find_candidates(
        training, held_out, ranker, _dated(start, training), seeks_next=are_paths
    )
    weights = ascend(candidates, start.weights)
    return _dated(start, sample).with_weights(**weights)


def _choose_held_out(sample: Baskets) -> Flags:
    """The newest baskets, or with no times, all those of some users."""
    rows = sample.items.rows
    if not len(sample.starts):
        return np.asarray(number_users(sample.users_or_nobody) % _PARTS == 0)
    is_held_out = np.zeros(rows, np.bool_)
    is_held_out[np.argsort(sample.starts, kind="stable")[-(rows // _PARTS) :]] = True
    return is_held_out


def _dated(blend: Blend, baskets: Baskets) -> Blend:
    """Let votes fade over the baskets' times, less the outliers that a wrong clock leaves."""
    if not len(baskets.starts):
        return blend
    starts, outliers = np.sort(baskets.starts), len(baskets.starts) // 100
    oldest, newest = int(starts[outliers]), int(starts[-1 - outliers])
    return blend._replace(voting=blend.voting._replace(oldest=oldest, newest=newest))


def _are_paths(sample: Baskets) -> bool:
    """Whether people went through a basket's items one by one, rather than took them at once."""
    if 2 * np.count_nonzero(sample.ends > sample.starts) >= sample.items.rows:
        return True
    offsets, items = sample.items
    is_step = np.ones(len(items) - 1, np.bool_)
    is_step[offsets[1:-1] - 1] = False
    first, second = items[:-1][is_step], items[1:][is_step]
    pairs = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    _, pair, steps = np.unique(pairs, return_inverse=True, return_counts=True)
    ups = np.bincount(pair, first < second, len(steps))[steps > 1]
    steps = steps[steps > 1]
    # For each step, the share of its pair's other steps that go its way.
    agreeing = (ups * (ups - 1) + (steps - ups) * (steps - ups - 1)) / (steps - 1)
    return bool(_LEAST_AGREEMENT * steps.sum() <= agreeing.sum() < _MOST_AGREEMENT * steps.sum())
