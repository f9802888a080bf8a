"""Seeded inputs. Files are made once, in `benchmarks/data` or in $LONGTAIL_BENCH_DATA."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FOLDER = Path(os.environ.get("LONGTAIL_BENCH_DATA") or Path(__file__).parent / "data")
#: Public data sets, which are not part of the project. Workloads that need them are skipped.
PUBLIC = Path(__file__).parents[2] / "shared" / "data"


def zipf(rng, size, values, exponent=1.0):
    """Draw from 0 to `values` − 1, with chances that fall as a power of the rank."""
    uniform = rng.random(size)
    if exponent == 1:
        ranks = (values + 1.0) ** uniform
    else:
        ranks = (uniform * ((values + 1.0) ** (1 - exponent) - 1) + 1) ** (1 / (1 - exponent))
    return np.minimum(ranks.astype(np.int64) - 1, values - 1)


def phrases(rng, count, words):
    """Distinct made-up phrases of about `words` words, in no order."""
    syllables = [a + b for a in "bcdfghjklmnprstvwz" for b in ("a", "e", "i", "o", "u", "an", "er")]
    codes = rng.permutation(len(syllables) ** 3)[:count]
    parts = [
        pa.array(syllables).take(codes // len(syllables) ** at % len(syllables)) for at in range(3)
    ]
    unique = pc.binary_join_element_wise(*parts, "")
    common = [unique.take(zipf(rng, count, min(count, 5000))) for _ in range(words - 1)]
    return pc.binary_join_element_wise(*common, unique, " ")


def near(rng, anchors, values, spread):
    """A neighbour of each anchor: one of a few that are fixed for it, the first ones most often."""
    step = zipf(rng, len(anchors), spread)
    scatter = (anchors * 2_654_435_761 + step * 40_503_007) % 1_000_003 / 1_000_003
    return np.where(
        step == 0, anchors, ((anchors + 50) * 4 ** (scatter * 2 - 1)).astype(np.int64) % values
    )


def cached_csv(name, tables):
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        with draft.open("wb") as file:
            for position, table in enumerate(tables()):
                if position == 0:
                    file.write(",".join(table.column_names).encode() + b"\n")
                options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
                pyarrow.csv.write_csv(table, file, options)
        draft.rename(path)
    return path


def labelled(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def search_log(rows, seed=1):
    """A month of searches in order of time, in sessions of 3 on average, 5% of them capitalised."""

    def tables():
        rng = np.random.default_rng(seed)
        queries = phrases(rng, min(rows // 5, 2_000_000), words=3)
        session = np.cumsum(rng.random(rows) < 1 / 3)
        sessions = int(session[-1]) + 1
        user = zipf(rng, sessions, rows // 10, exponent=0.4)[session]
        elapsed = np.cumsum(rng.exponential(60, rows).astype(np.int64) + 1)
        elapsed -= elapsed[np.searchsorted(session, session)]
        time = 1_767_225_600 + rng.integers(0, 30 * 86_400, sessions)[session] + elapsed
        query = near(rng, zipf(rng, sessions, len(queries))[session], len(queries), spread=20)
        query = np.where(rng.random(rows) < 0.2, zipf(rng, rows, len(queries)), query)
        order = np.argsort(time, kind="stable")
        text = queries.take(query[order])
        text = pc.if_else(rng.random(rows) < 0.05, pc.ascii_capitalize(text), text)
        time = pa.array(time[order], pa.timestamp("s"))
        yield pa.table({"user": labelled("u", user[order]), "time": time, "query": text})

    return cached_csv(f"searches-{rows}-{seed}.csv", tables)


def tagging_log(posts, pages, tags, seed=1):
    """Posts of 4 tags on average, a row for each tag. A page has tags that are usual for it."""

    def tables():
        rng = np.random.default_rng(seed)
        names = phrases(rng, tags, words=1)
        topic = zipf(rng, pages, tags, exponent=0.9)
        for start in range(0, posts, 1_000_000):
            count = min(1_000_000, posts - start)
            post = np.repeat(np.arange(count), 1 + rng.poisson(3, count))
            user = zipf(rng, count, posts // 32, exponent=0.5)[post]
            page = zipf(rng, count, pages, exponent=0.7)[post]
            tag = near(rng, topic[page], tags, spread=30)
            tag = np.where(rng.random(len(post)) < 0.35, zipf(rng, len(post), tags), tag)
            columns = {"user": labelled("u", user), "page": labelled("example.org/", page)}
            yield pa.table(columns | {"tag": names.take(tag)})

    return cached_csv(f"tags-{posts}-{pages}-{tags}-{seed}.csv", tables)
