import gzip
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.tables.locations import locate
from longtail.tables.options import Reading
from longtail.tables.source import Source


def test_a_url_reads_the_same_after_it_has_been_a_path_and_shows_no_secret():
    url = "s3://key:secret@bucket/a b/log.csv.gz?region=moon"
    assert locate(url) == locate(Path(url))
    assert (str(locate(url)), locate(url).suffix) == ("s3://bucket/a b/log.csv.gz", ".gz")
    assert "secret" not in repr(locate(url))
    assert locate("file:///data/a.csv") == locate(Path("file:///data/a.csv")) == Path("/data/a.csv")


def test_an_unknown_filesystem():
    with pytest.raises(lt.OptionError, match="cannot open nosuch://host/a") as raised:
        lt.top("nosuch://key:secret@host/a")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
def test_another_file_at_the_same_path_is_noticed(tmp_path, name):
    def save(*terms):
        text = "\n".join(["term", *terms]).encode()
        (tmp_path / "a.csv").write_bytes(text)
        (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text))
        pq.write_table(pa.table({"term": terms}), tmp_path / "a.parquet")

    save("a")
    (split,) = Source(tmp_path / name, Reading(), ["term"]).splits(["term"], 1, 1 << 30)
    save("b", "c")
    with pytest.raises(lt.InputError, match="differs between machines"):
        list(split.read())
