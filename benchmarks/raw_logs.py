"""A table of searches as servers and trackers write it: an access log, or nested JSON Lines."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_AGENTS = [
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
]


def _fill(template, **columns):
    """A line for each row, in which `<name>` is that column's value."""
    parts = template.replace(">", "<").split("<")
    texts = (columns[part].cast(pa.string()) if at % 2 else part for at, part in enumerate(parts))
    return pc.binary_join_element_wise(*texts, "")


def _requests(searches, rng):
    """Lines of the combined format. Browsers write a blank as `+`, and scripts as `%20`."""
    user = pc.ascii_ltrim(searches["user"].cast(pa.string()), "u").cast(pa.int64()).to_numpy()
    spellings = (pc.replace_substring(searches["query"], " ", blank) for blank in ("+", "%20"))
    return _fill(
        '10.<a>.<b>.<c> - - [<time> +0000] "GET /search?lang=en&q=<q>&page=<page> HTTP/1.1" 200 '
        '<size> "https://shop.example/" "<agent>"\n',
        a=pa.array(user >> 16),
        b=pa.array((user >> 8) & 255),
        c=pa.array(user & 255),
        time=pc.strftime(searches["time"].cast(pa.timestamp("s")), "%d/%b/%Y:%H:%M:%S"),
        q=pc.if_else(rng.random(len(user)) < 0.7, *spellings),
        page=pa.array(rng.integers(1, 4, len(user))),
        size=pa.array(rng.integers(2_000, 60_000, len(user))),
        agent=pa.array(_AGENTS).take(user % len(_AGENTS)),
    )


def _events(searches, rng):
    """Lines of JSON in the shape of Segment's events."""
    rows = len(searches)
    return _fill(
        '{"type":"track","event":"Products Searched","messageId":"m<message>","userId":"<user>",'
        '"timestamp":"<time>Z","context":{"locale":"en-US","page":{"path":"/search"},'
        '"library":{"name":"analytics.js","version":"4.1.0"}},'
        '"properties":{"query":"<query>","results":<results>,"filters":["in-stock"]}}\n',
        message=pa.array(rng.integers(0, 2**62, rows)),
        user=searches["user"],
        time=pc.strftime(searches["time"], "%Y-%m-%dT%H:%M:%S"),
        query=searches["query"],
        results=pa.array(rng.integers(0, 500, rows)),
    )


def raw_log(searches, extension):
    """The file beside a CSV of searches that has them as a `log`, or as `jsonl`."""
    make, path = (
        {"log": _requests, "jsonl": _events}[extension],
        searches.with_suffix(f".{extension}"),
    )
    if not path.exists():
        rng, draft = np.random.default_rng(1), path.with_suffix(".draft")
        with pyarrow.csv.open_csv(searches) as batches, draft.open("wb") as file:
            for batch in batches:
                file.write("".join(make(batch, rng).to_pylist()).encode())
        draft.rename(path)
    return path
