"""The most frequent terms, beside DuckDB and Polars."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

import longtail as lt
from benchmarks import top_by_peers
from benchmarks.measure import (
    agree,
    call,
    heading,
    in_child,
    longtail,
    megabytes,
    process,
    row,
    seconds,
    times,
)
from benchmarks.terms import term_file

_LINES, _WARM_UP_LINES = 30_000_000, 30_000
_PEERS = ("duckdb", "polars")


def _table_file(path, suffix):
    """The terms as a column of Parquet, or of a CSV beside a user and a time."""
    target = path.with_suffix(suffix)
    if not target.exists():
        terms = pl.read_csv(path, has_header=False, new_columns=["term"])
        users = np.random.default_rng(0).integers(0, 10**6, len(terms))
        table = terms.with_columns(user=users, time=1_767_225_600 + pl.int_range(len(terms)) // 10)
        (table.write_csv if suffix == ".csv" else table.write_parquet)(target)
    return target


def _source(shape, form, lines):
    path = term_file(shape, lines)[0]
    source = str(
        path if form == "lines" else _table_file(path, ".csv" if form == "CSV" else ".parquet")
    )
    if form in ("Polars", "pandas"):
        source = pl.read_parquet(source, columns=["term"])
        source = source.to_pandas() if form == "pandas" else source
    return source


def _contender(name, shape, form, k):
    small, source = (_source(shape, form, lines) for lines in (_WARM_UP_LINES, _LINES))
    top = lt.top if name == "longtail" else getattr(top_by_peers, f"with_{name}")
    return lambda: top(small, k), lambda: top(source, k), _rows if name == "longtail" else list


def _rows(found):
    return list(zip(*pa.table(found).to_pydict().values(), strict=True))


def top_in_process():
    """30 million terms, warm and in one process."""
    heading(
        "Top terms, in process",
        "Terms",
        "From",
        "K",
        "DuckDB",
        "Polars",
        "Longtail",
        "Gain",
        "Times `wc -l`",
        "Peers' least memory",
        "Longtail's",
    )
    cases = [("skewed", "lines", k) for k in (10, 1000, 100_000)]
    cases += [(shape, "lines", 10) for shape in ("flat", "distinct")]
    cases += [("skewed", form, 10) for form in ("Parquet", "Polars", "pandas", "CSV")]
    for shape, form, k in cases:
        path = in_child(term_file, shape, _LINES)[0]
        *peers, ours = (call(_contender, name, shape, form, k) for name in (*_PEERS, "longtail"))
        agree(f"{shape} {form}", ours.answer, *(peer.answer for peer in peers))
        floor = times(ours.seconds / process(["wc", "-l", path]).seconds) if form == "lines" else ""
        timings = (
            *(seconds(each.seconds) for each in (*peers, ours)),
            times(min(peers).seconds / ours.seconds),
        )
        memory = megabytes(min(peer.memory for peer in peers)), megabytes(ours.memory)
        row(shape, form, f"{k:,}", *timings, floor, *memory)


def _printed_rows(output):
    pairs = (line.rsplit(",", 1) for line in output.decode().splitlines() if line != "term,count")
    return [(term, int(count)) for term, count in pairs]


def top_as_process():
    """170 million skewed lines (2.2 GB), as whole processes."""
    heading(
        "Top terms, whole process",
        "File",
        "DuckDB",
        "Polars",
        "Longtail",
        "Gain",
        "Times `wc -l`",
        "Peers' least memory",
        "Longtail's",
    )
    path, best, _ = in_child(term_file, "skewed", 170_000_000)
    floor, ours = process(["wc", "-l", path]), process(longtail("top", path, "-q"))
    peers = [
        process([sys.executable, Path(top_by_peers.__file__), name, path], runs=1)
        for name in _PEERS
    ]
    agree(path.name, best, *(_printed_rows(each.answer) for each in (*peers, ours)))
    timings = (
        *(seconds(each.seconds) for each in (*peers, ours)),
        times(min(peers).seconds / ours.seconds),
    )
    memory = megabytes(min(peer.memory for peer in peers)), megabytes(ours.memory)
    row(megabytes(path.stat().st_size), *timings, times(ours.seconds / floor.seconds), *memory)


def top_of_a_billion():
    """100 million and a billion lines under --memory 512MB. It needs 30 GB of disk."""
    heading(
        "Top terms under `--memory 512MB`",
        "Terms",
        "Lines",
        "Distinct",
        "Time",
        "Per line",
        "`wc -l`",
        "Peak memory",
    )
    for shape in ("skewed", "flat"):
        for lines in (100_000_000, 1_000_000_000):
            path, best, distinct = in_child(term_file, shape, lines)
            floor = process(["wc", "-l", path], runs=1)
            ours = process(longtail("top", path, "--memory", "512MB", "-q"), runs=1)
            path.unlink()
            agree(path.name, best, _printed_rows(ours.answer))
            timings = (
                seconds(ours.seconds),
                f"{ours.seconds / lines * 1e9:.0f} ns",
                seconds(floor.seconds),
            )
            row(shape, f"{lines:,}", f"{distinct:,}", *timings, megabytes(ours.memory))


SUITES = [top_in_process, top_as_process, top_of_a_billion]
