"""Scripts and LOAD CSV."""

import gzip
import random
from pathlib import Path

import pytest

import longtail as lt
from longtail.graph.query.procedures import csv_files
from tests.graph.making import rows

HEADED = "LOAD CSV WITH HEADERS FROM $url AS row RETURN row"


def loaded(url, query=HEADED, **options):
    return lt.Graph().cypher(query, {"url": str(url)}, **options).column(0).to_pylist()


def test_a_script_is_one_transaction():
    graph = lt.Graph()
    script = """:begin
        CREATE (:A {text: 'a;b // c', `k;`: "\\";"}); // A comment; with a semicolon.
        :commit
        /* ; */ CREATE (:A {text: $text});;
        schema await
        MATCH (n:A) RETURN n.text ORDER BY n.text;
        // The end."""
    assert rows(graph.cypher(script, {"text": "z"})) == [("a;b // c",), ("z",)]
    with pytest.raises(lt.ProgramError, match="Line 2, column 21") as raised:
        graph.cypher("MATCH (n) DELETE n;\nCREATE (); RETURN 1 / 0")
    assert raised.value.kind == "ArithmeticError" and graph.vertex_count == 2


def test_a_script_may_be_longer_than_a_query():
    graph = lt.Graph()
    graph.cypher("".join(f"CREATE ({{n: {n}, text: '{'x' * 2000}'}});\n" for n in range(150)))
    assert graph.vertex_count == 150


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'a,b\r\n1,"x,""y""\nz"\r\n\r\n, 2 ', [{"a": "1", "b": 'x,"y"\nz'}, {"a": None, "b": " 2 "}]),
        ("\ufeffa\né\n".encode(), [{"a": "é"}]),
        ("a\né\n".encode("utf-16"), [{"a": "é"}]),
        (b'a,b\n1\n2,3,,""\n', [{"a": "1", "b": None}, {"a": "2", "b": "3"}]),
        (b"a,n\nx,1\ny,2\nTotal,3\n", [{"a": a, "n": n} for a, n in [("x", "1"), ("y", "2"), ("Total", "3")]]),
        (b"a,b\n", []),
        (b"", []),
    ],
)  # fmt: skip
def test_a_file_with_a_header(tmp_path, data, expected):
    (path := tmp_path / "a b.csv").write_bytes(data)
    assert loaded(path) == loaded(path.as_uri()) == expected


def test_rows_as_lists_with_their_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_files, "_CHUNK_BYTES", 500)
    pick = random.Random(1)
    table = [[str(n), *pick.choices(["x", "a\tb", "c,\nd"], k=2 + (n == 700))] for n in range(900)]
    text = "".join("\t".join(f'"{cell}"' for cell in row) + "\n" for row in table)
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "a").write_text(text)
    query = r"LOAD CSV FROM $url AS row FIELDTERMINATOR '\t' RETURN row + toString(linenumber())"
    expected = [[*row, str(line)] for line, row in enumerate(table, 1)]
    assert loaded(tmp_path / "a", query) == loaded(tmp_path / "a.gz", query) == expected
    assert loaded(tmp_path / "a", f"{query} SKIP 200 LIMIT 2") == expected[200:202]


@pytest.mark.parametrize("padding", ["", ","])
@pytest.mark.parametrize("rows", [0, 400])
def test_a_cell_that_the_header_would_lose_is_refused(write, monkeypatch, padding, rows):
    monkeypatch.setattr(csv_files, "_CHUNK_BYTES", 500)
    start = f'street,city{padding}\n"two\nlines",Ely{padding}\n\n' + f"a,b{padding}\n" * rows
    with pytest.raises(lt.ProgramError, match=f"line {rows + 5}: .*'Lyon' would be lost. Put"):
        loaded(write(f"{start}2, rue Haute,Lyon\n"))
    mended = loaded(write(f'{start}"2, rue Haute",Lyon\n'))
    assert mended[-1] == {"street": "2, rue Haute", "city": "Lyon"}


@pytest.mark.parametrize(
    ("data", "words"), [(b'a\n"x\n', "line 2: a quote opens"), (b"a\n\xe9\n", "not UTF-8")]
)
def test_a_broken_file_is_refused_with_no_advice_that_cannot_be_followed(tmp_path, data, words):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(lt.ProgramError, match=words) as raised:
        loaded("a.csv", import_folder=tmp_path)
    assert "--" not in raised.value.message and str(tmp_path) not in raised.value.message


def test_the_import_folder_confines(tmp_path):
    (inside := tmp_path / "import").mkdir()
    (tmp_path / "import-secret.csv").write_text("a\nsecret\n")
    (inside / "a.csv").write_text("a\n1\n")
    (inside / "link.csv").symlink_to(secret := tmp_path / "import-secret.csv")
    (inside / "up").symlink_to(tmp_path)
    for url in ("a.csv", "file:///a.csv", "file:a.csv", inside / "a.csv", "up/import/a.csv"):
        assert loaded(url, import_folder=inside) == [{"a": "1"}]
    outside = ["../import-secret.csv", "file:///%2e%2e/import-secret.csv", "up/import-secret.csv"]
    for url in (
        *outside,
        "link.csv",
        secret,
        secret.as_uri(),
        f"{inside}/../{secret.name}",
        "a\0",
        ".",
    ):
        with pytest.raises(lt.ProgramError) as raised:
            loaded(url, import_folder=inside)
        assert raised.value.kind == "ExternalResourceFailed"
    with pytest.raises(lt.ProgramError, match="may read no files"):
        loaded(inside / "a.csv", import_folder=False)


@pytest.mark.parametrize(
    "url", ["https://example.invalid/a.csv", "s3://b/a.csv", "file://host/a.csv"]
)
def test_only_a_local_file_is_located(url):
    with pytest.raises(Exception, match="only local files"):
        csv_files.locate(url, True)


def test_a_load_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "goods.csv").write_text("code,price\nt,2.5\nm,1\n")
    (tmp_path / "sales.csv").write_text("sale;code;count\n1;t;2\n1;m;1\n2;t;4\n3;gone;1\n")
    found = lt.Graph().cypher(
        """CREATE CONSTRAINT FOR (s:Sale) REQUIRE s.number IS UNIQUE;
           USING PERIODIC COMMIT 500 LOAD CSV WITH HEADERS FROM "file:///goods.csv" AS row
           CREATE (g:Good) SET g = row, g.price = toFloat(row.price);
           CREATE INDEX ON :Good(code);
           CALL db.awaitIndexes();
           :auto LOAD CSV WITH HEADERS FROM 'file:///sales.csv' AS row FIELDTERMINATOR ';'
           CALL {
             WITH row MATCH (g:Good {code: row.code}) MERGE (s:Sale {number: toInteger(row.sale)})
             MERGE (s)-[has:HAS]->(g) ON CREATE SET has.count = toInteger(row['count'])
           } IN TRANSACTIONS OF 2 ROWS;
           MATCH (s)-[has]->(g) RETURN s.number, sum(has.count * g.price) ORDER BY s.number"""
    )
    assert rows(found) == [(1, 6.0), (2, 10.0)]


@pytest.mark.parametrize(
    ("action", "committed", "kept"),
    [("CONTINUE", "TTFFFFT", [1, 2, 3]), ("BREAK", "TTFFFFF", [1, 2])],
)
def test_a_batch_that_may_fail_is_undone_alone(action, committed, kept, caplog):
    """The second batch divides by zero, and the third breaks the constraint."""
    graph = lt.Graph()
    found = graph.cypher(
        f"""CREATE CONSTRAINT FOR (n:N) REQUIRE n.id IS UNIQUE;
            UNWIND [1, 2, 3, 0, 4, 1, 3] AS id
            CALL (id) {{ CREATE (n:N {{id: id}}) SET n.x = 1 / id RETURN n }}
            IN TRANSACTIONS OF 2 ROWS ON ERROR {action} REPORT STATUS AS s
            RETURN s.committed, n IS NOT NULL"""
    )
    assert rows(found) == [(each == "T",) * 2 for each in committed]
    assert rows(graph.cypher("MATCH (n) RETURN id(n) ORDER BY n.id")) == [(each,) for each in kept]
    assert "divided by zero" in caplog.text


def test_a_header_that_lacks_a_column(write, caplog):
    query = "LOAD CSV WITH HEADERS FROM $url AS row RETURN row.name + row['age']"
    with pytest.raises(lt.ProgramError, match="Write FIELDTERMINATOR ';'"):
        loaded(write("name;age\na;1\n"), query)
    with pytest.raises(lt.ProgramError, match="'age' is spelt ' Age'"):
        loaded(write("name, Age\na,1\n"), query)
    assert loaded(write("name,city\na,b\n  \n"), query) == [None]
    assert "has no column 'age'" in caplog.text


@pytest.mark.parametrize("ending", ["", "; RETURN 1"])
def test_the_result_does_not_replace_a_loaded_file(write, ending):
    path = write("a\n1\n", "a.csv")
    with pytest.raises(lt.OutputError, match="input"):
        lt.Graph().cypher(f"{HEADED}.a{ending}", {"url": str(path)}, output=path)
    assert Path(path).read_text() == "a\n1\n"
