"""The peer of `longtail build`: a DuckDB script that makes only the top-10 pair lists.

Usage: pairs_in_duckdb.py searches|orders LOG OUTPUT
"""

import sys
from pathlib import Path

import duckdb

BASKETS = {
    "searches": """
        WITH marked AS (
            SELECT "user", time, lower(query) AS item,
                   coalesce(time - lag(time) OVER visits > INTERVAL 30 MINUTE, false) AS cut
            FROM input WINDOW visits AS (PARTITION BY "user" ORDER BY time))
        SELECT DISTINCT hash("user", count_if(cut) OVER visits) AS basket, item
        FROM marked WINDOW visits AS (PARTITION BY "user" ORDER BY time)""",
    "orders": """
        SELECT DISTINCT hash(InvoiceNo) AS basket, StockCode AS item
        FROM input WHERE InvoiceNo NOT LIKE 'C%'""",
}
#: Raw logs as searches. Declaring the columns saves sniffing them, and zones are ignored.
RAW_LOGS = {
    "log": """
        SELECT ip AS "user", time,
               url_decode(replace(regexp_extract(url, '[?&]q=([^& ]*)', 1), '+', ' ')) AS query
        FROM read_csv('{log}', auto_detect = false, header = false, delim = ' ', quote = '"',
            timestampformat = '[%d/%b/%Y:%H:%M:%S',
            columns = {{ip: TEXT, identity: TEXT, login: TEXT, time: TIMESTAMP, zone: TEXT,
                       url: TEXT, status: TEXT, size: TEXT, referrer: TEXT, agent: TEXT}})""",
    "jsonl": """
        SELECT userId AS "user", timestamp AS time, properties.query
        FROM read_json('{log}', format = 'newline_delimited',
            columns = {{userId: TEXT, timestamp: TIMESTAMP, properties: 'STRUCT(query TEXT)'}})""",
}
PAIRS = """
    CREATE TABLE related AS
    WITH pairs AS (
        SELECT a.item, b.item AS other, count(*) AS count
        FROM baskets a JOIN baskets b ON a.basket = b.basket AND a.item <> b.item
        GROUP BY ALL HAVING count(*) >= 2)
    SELECT item, max_by({'other': other, 'count': count}, count, 10) AS best
    FROM pairs GROUP BY item"""


def write_pairs(connection, kind):
    """Make the table `related` from the view `input`."""
    connection.execute(f"CREATE TEMP TABLE baskets AS {BASKETS[kind]}")
    connection.execute(PAIRS)


if __name__ == "__main__":
    kind, log, output = sys.argv[1:]
    Path(output).unlink(missing_ok=True)
    with duckdb.connect(output) as connection:
        connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
        connection.register("input", connection.read_csv(log, all_varchar=kind == "orders"))
        write_pairs(connection, kind)
