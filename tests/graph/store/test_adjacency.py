import numpy as np
import pytest

from longtail.graph.store import csr
from longtail.graph.store.adjacency import Adjacency
from longtail.kernels.jit import Variant


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("count", "edges"), [(0, 0), (9, 30), (5000, 900), (2000, 30_000)])
def test_indexes(count, edges, directed, monkeypatch):
    monkeypatch.setattr(csr, "_ARCS_IN_A_BUCKET", 500)
    monkeypatch.setattr(csr, "_EDGES_OF_A_THREAD", 10)
    if edges < 1000:  # As plain Python.
        monkeypatch.setattr(Variant, "is_ready", lambda _: False)
    ends = tuple((np.random.default_rng(1).random((2, edges)) ** 2 * count).astype(np.int32))
    plain = Adjacency(count, ends, directed)
    arcs = list(zip(*(each.tolist() for each in ends), range(edges), strict=True))
    back = [(b, a, edge) for a, b, edge in arcs]
    mutual = arcs + [arc for arc in back if arc[0] != arc[1]]
    expected = {"out": arcs, "in": back} if directed else {"out": mutual}
    assert plain.by_degree.tolist() == sorted(
        range(count), key=np.bincount(np.concatenate(ends), minlength=count).__getitem__
    )
    for adjacency in (plain, plain.reordered):
        for direction in [*expected, "both"]:
            offsets, rows, numbers = adjacency.index(direction, direction != "both", threads=3)
            owners = adjacency.number_of[np.repeat(np.arange(count), np.diff(offsets))].tolist()
            found = zip(
                owners,
                adjacency.number_of[rows].tolist(),
                *[numbers.tolist()] * (direction != "both"),
                strict=True,
            )
            wanted = expected.get(direction, {(a, b) for a, b, _ in mutual if a != b})
            assert sorted(found, key=lambda arc: arc[0]) == sorted(wanted)


@pytest.mark.parametrize("count", [1 << 16, 200_000, (1 << 24) + 9])
def test_wide_numbers_and_a_hub(count):
    owners, others = np.random.default_rng(2).integers(0, count, (2, 120_000), np.int32)
    owners[::3], others[:2] = count - 1, (0, count - 1)
    found = csr.build_csr(csr.Arcs(owners, others, False, True), count, threads=2)
    order = np.lexsort((others, owners))
    assert np.array_equal(found.edges, order)
    assert np.array_equal(found.rows, others[order])
    assert np.array_equal(np.diff(found.offsets), np.bincount(owners, minlength=count))


@pytest.mark.parametrize(("hub", "is_uneven"), [(0, False), (60, False), (2000, True)])
def test_a_hub_makes_degrees_uneven(hub, is_uneven):
    ends = np.random.default_rng(3).integers(0, 50_000, (2, 200_000), np.int32)
    ends[1, :hub] = 7
    adjacency = Adjacency(50_000, tuple(ends), directed=False)
    assert adjacency.is_uneven == is_uneven
    assert np.array_equal(adjacency.degrees, np.bincount(ends.ravel(), minlength=50_000))
