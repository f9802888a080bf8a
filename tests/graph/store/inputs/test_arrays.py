import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longtail.errors import InputError
from longtail.graph.store.inputs import numbering, parallel_numbering, text_order
from longtail.graph.store.inputs.arrays import from_edges
from tests.graph.store.inputs.showing import edges_of, types

IDS = [
    st.integers(-5, 12),
    st.integers(2**63 - 9, 2**63 - 1),
    st.integers(-(2**63), -(2**63) + 9),
    st.integers(-(2**63), 2**63 - 1),
    st.text("ab0é😀 ", min_size=1, max_size=3).filter(str.strip),
    st.from_regex(r"\Auser (123456(78)?)?[a\0é]{0,3}\Z"),
    st.integers(0, 2),
    st.integers(2**32 - 9, 2**32 + 9),
    st.integers(2**31 - 9, 2**31 + 9),
    st.integers(2**63 - 70, 2**63 - 1),
]


@pytest.mark.parametrize("worth_kernels", [1, 1 << 20])
@given(st.one_of(st.tuples(st.lists(st.tuples(ids, ids)), st.lists(ids)) for ids in IDS))
def test_edges_are_kept_in_order(worth_kernels, drawn):
    edges, further = drawn
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numbering, "WORTH_KERNELS", worth_kernels)
        patch.setattr(parallel_numbering, "_BLOCK", 4)
        patch.setattr(parallel_numbering, "_FEWEST_SLOTS", 2)
        patch.setattr(text_order, "_RANGE", 2)
        graph = from_edges([s for s, _ in edges], [t for _, t in edges], vertices=further)
    assert edges_of(graph) == edges
    assert graph.ids.to_pylist() == sorted({*further, *(end for edge in edges for end in edge)})


@pytest.mark.parametrize("odd", [True, False, 2**63, "7", None, 0.5])
def test_one_odd_value_among_integers_is_refused(odd):
    with pytest.raises(InputError):
        from_edges([5, 0, 1, odd], [1, 2, 3, 4])


@pytest.mark.parametrize("worth_kernels", [1, 1 << 20])
@pytest.mark.parametrize(
    "convert",
    [
        *(tuple, iter, pa.array, pd.Series, pd.Index, pl.Series),
        *(
            lambda ids, kind=kind: np.array(ids, kind)
            for kind in ("i1", "i4", "u8", ">i8", "f2", "O")
        ),
        lambda ids: np.repeat(ids, 2)[::2],
        lambda ids: list(np.array(ids)),
        lambda ids: pa.chunked_array([ids[:1], ids[1:]]),
        lambda ids: pa.array([0, *ids])[1:],
        lambda ids: pd.Series(ids, dtype="Int16"),
        lambda ids: pd.Series(ids, dtype=object),
        pd.Categorical,
    ],
)
def test_integers_in_any_column(convert, worth_kernels, monkeypatch):
    monkeypatch.setattr(numbering, "WORTH_KERNELS", worth_kernels)
    graph = from_edges(convert([9, 3, 3]), range(3), convert([1, 2, 4]), directed=True)
    assert edges_of(graph) == [(9, 0, 1), (3, 1, 2), (3, 2, 4)]
    is_float = np.asarray(convert([1])).dtype.kind == "f"
    assert types(graph.edge_properties) == {"weight": "double" if is_float else "int64"}
    assert graph.directed


@pytest.mark.parametrize(
    "convert",
    [
        *(np.array, pa.array, pd.Series, pd.Index, pl.Series),
        lambda ids: np.array(ids, np.dtypes.StringDType()),
        lambda ids: pd.Series(ids, dtype="category"),
        lambda ids: pl.Series(ids, dtype=pl.Categorical),
    ],
)
def test_strings_in_any_column(convert):
    graph = from_edges(convert(["b", "007"]), ["7", "b"], [0.5, 1])
    assert edges_of(graph) == [("b", "7", 0.5), ("007", "b", 1)]


def test_the_caller_may_change_the_arrays_afterwards():
    sources, targets, weights = np.arange(2, dtype="i4"), np.ones(2, "i4"), np.array([0.5, 2])
    graph = from_edges(sources, targets, weights)
    sources[:] = targets[:] = weights[:] = 7
    assert edges_of(graph) == [(0, 1, 0.5), (1, 1, 2)]


@pytest.mark.parametrize("empty", [[], np.array([]), pa.array([]), pd.Series([]), pl.Series([])])
def test_the_empty_graph(empty):
    graph = from_edges(empty, empty, empty, vertices=empty)
    assert (edges_of(graph), len(graph.ids)) == ([], 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1]), "2 sources, 1 targets"),
        (([1, None], [1, 2]), r"sources\[1\]: the vertex id is missing"),
        (([1, 2], [1, float("nan")]), r"targets\[1\]: the vertex id is missing"),
        ((["a", " "], ["a", "b"]), r"sources\[1\]: the vertex id is missing"),
        ((np.ma.array([1, 2], mask=[0, 1]), [1, 2]), r"sources\[1\]"),
        (([1, "a"], [1, 2]), "all numbers or all strings"),
        (([1], ["a"]), "sources are integers and the targets are strings"),
        (([1.5], [1]), "must be whole"),
        (([1e17], [1]), "not an exact"),
        (([2**63], [1]), "as strings"),
        ((np.array([2**63], "u8"), [1]), "as strings"),
        (([True], [False]), "not bool"),
        (("ab", "cd"), "must be a list"),
        ((np.ones((2, 2)), [1, 2]), "one dimension"),
        (([1, 2], [1, 2], [1.0, float("nan")]), r"weights\[1\]: the weight nan"),
        (([1, 2], [1, 2], [1, None]), r"weights\[1\]: the weight is missing"),
        (([1], [1], ["far"]), "'far' is not a finite number"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(InputError, match=message):
        from_edges(*arguments)


def test_a_small_graph_loads_no_heavy_library():
    program = (
        "import sys; from longtail.graph.store.inputs import arrays, interop;"
        "arrays.from_edges(range(1000), [0] * 1000, [0.5] * 1000, vertices=[-1]);"
        "arrays.from_edges(['a'], ['b']);"
        "print(*{'numba', 'pandas', 'scipy', 'networkx', 'duckdb'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b""
