"""Tables with the columns of those in `inputs`, and other shapes. Nothing is tuned on these."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.generate import labelled, near, phrases, zipf


def _joined(*parts):
    return pc.binary_join_element_wise(*parts, "")


def clicks(rows):
    """Short codes with little skew, as the fourth of six columns."""
    rng = np.random.default_rng(31)
    return pa.table(
        {
            "time": pa.array(1_767_225_600 + np.arange(rows) // 50, pa.timestamp("s")),
            "country": pa.array(["DE", "FR", "US", "BR", "IN"]).take(zipf(rng, rows, 5)),
            "price": rng.integers(99, 20_000, rows) / 100,
            "name": labelled("B0", zipf(rng, rows, rows // 20, 0.7) * 7919 % 99_999_989),
            "position": rng.integers(1, 50, rows),
            "is_paid": rng.random(rows) < 0.2,
        }
    )


def playlists(rows):
    """Baskets of 12, with text for their ids, over 8,000 items whose names have two words."""
    rng, songs = np.random.default_rng(32), 8_000
    playlist = np.cumsum(rng.random(rows) < 1 / 12)
    song = near(rng, zipf(rng, playlist[-1] + 1, songs, 0.5)[playlist], songs, spread=400)
    playlist, song = np.divmod(np.unique(playlist * songs + song), songs)
    return pa.table({"order": labelled("p-", playlist), "sku": phrases(rng, songs, 2).take(song)})


def _distinct(rng, names, rows):
    names = pc.unique(names)
    names = names.take(rng.permutation(len(names))[:rows])
    return pa.table({"name": names, "number": np.arange(len(names))})


def codes(rows):
    """Distinct codes of 8 to 10 digits."""
    rng, drawn = np.random.default_rng(33), rows + rows // 10
    least = 10 ** rng.integers(7, 10, drawn)
    return _distinct(rng, labelled("", rng.integers(least, 10 * least)), rows)


def emails(rows, seed=34):
    """Distinct addresses of about 30 bytes, with a few endings. A tenth lack one letter."""
    rng = np.random.default_rng(30)
    firsts, lasts = phrases(rng, 3000, words=1), phrases(rng, 400_000, words=1)
    hosts = pa.array(["@mail.example.com", "@example.org", "@post.example.net", "@example.edu"])
    rng = np.random.default_rng(seed)
    first, last, host = (
        each.take(zipf(rng, rows, len(each), 0.8)) for each in (firsts, lasts, hosts)
    )
    names = _joined(first, ".", last, host)
    typos = [
        pc.binary_replace_slice(names.take(rng.integers(0, rows, rows // 80)), at, at + 1, "")
        for at in range(2, 26, 3)
    ]
    return _distinct(rng, pa.concat_arrays([names, *typos]), rows)


def subscribers(rows):
    return emails(rows, seed=35)


def streets(rows):
    """Distinct street addresses, which begin with a house number."""
    rng, drawn = np.random.default_rng(36), rows + rows // 4
    names = phrases(rng, max(rows // 4, 100), words=1)
    kinds = pa.array([" street", " road", " avenue", " lane", " close"])
    name, kind = (each.take(zipf(rng, drawn, len(each), 0.3)) for each in (names, kinds))
    return _distinct(
        rng, _joined(labelled("", 1 + zipf(rng, drawn, 900, 0.5)), " ", name, kind), rows
    )


def browsing(rows):
    """Sessions of 6 searches of one or two words, in the order of their users, who are integers."""
    rng = np.random.default_rng(37)
    queries = phrases(rng, rows // 25, words=2)
    queries = pa.concat_arrays([queries, phrases(rng, rows // 100, words=1)])
    queries = queries.take(rng.permutation(len(queries)))
    session = np.cumsum(rng.random(rows) < 1 / 6)
    sessions = int(session[-1]) + 1
    user = np.sort(rng.integers(0, rows // 15, sessions))[session]
    elapsed = np.cumsum(rng.integers(5, 200, rows))
    elapsed -= elapsed[np.searchsorted(session, session)]
    time = 1_767_225_600 + rng.integers(0, 180 * 86_400, sessions)[session] + elapsed
    query = near(rng, zipf(rng, sessions, len(queries), 0.8)[session], len(queries), spread=50)
    time = pa.array(time, pa.timestamp("s"))
    return pa.table({"user": user, "time": time, "query": queries.take(query)})


def links(rows):
    """Distinct edges, 14 to a vertex, with no clubs. Ids are sparse, and sources are in order."""
    rng, count = np.random.default_rng(38), rows // 14
    sources, targets = zipf(rng, rows, count, 0.3), zipf(rng, rows, count, 0.45)
    pairs = np.minimum(sources, targets) * count + np.maximum(sources, targets)
    ends = np.stack(np.divmod(np.unique(pairs[sources != targets]), count))
    ends = np.where(rng.random(ends.shape[1]) < 0.5, ends, ends[::-1])
    ends = (1000 + rng.choice(40 * count, count, replace=False))[ends]
    sources, targets = ends[:, np.argsort(ends[0], kind="stable")]
    return pa.table({"source": sources, "target": targets})


def named_links(rows):
    """Those edges, with text for their ids."""
    table = links(rows)
    return pa.table(
        {name: labelled("page/", table[name].to_numpy()) for name in table.column_names}
    )


def payments(rows):
    """Edges among text ids, 25 to an account, of which half stay within a group of 200."""
    rng, count = np.random.default_rng(39), rows // 25
    sources = rng.integers(0, count, rows)
    in_group = sources // 200 * 200 + rng.integers(0, 200, rows)
    targets = np.where(rng.random(rows) < 0.5, in_group, rng.integers(0, count, rows))
    ends = {"source": labelled("ACC", sources), "target": labelled("ACC", targets)}
    return pa.table(ends | {"time": np.arange(rows)})
