"""Cypher's searches that stop early, its selectors, and a load script."""

import random
import tempfile
from pathlib import Path

import longtail as lt
from benchmarks.generate import PUBLIC
from benchmarks.measure import agree, fastest, heading, row, seconds, times

_FROM = "MATCH p = (a {code: 'LAX'})"
_TWO_HOPS = "MATCH (a {code: 'LAX'})-[:route]->()-[:route]->(b) RETURN DISTINCT b.code"
_FIVE = "-[:route]->()" * 4 + "-[:route]->(b)"
#: Each query, how many paths it must give, and their length if it fixes that.
_LIMITED = {
    "five hops": (f"{_FROM}-[:route*5]->(b) RETURN p LIMIT 1", 1, 5),
    "five hops, written out": (f"{_FROM}{_FIVE} RETURN p LIMIT 1", 1, 5),
    "five hops, quantified": (f"{_FROM}-[:route]->{{5}}(b) RETURN p LIMIT 1", 1, 5),
    "eight hops or more": (f"{_FROM}-[:route*8..]->(b) RETURN p LIMIT 10", 10, 8),
    "any length, after SKIP": (f"{_FROM}-[:route*]->(b) RETURN p SKIP 1000 LIMIT 10", 10, 2),
    "five hops to Austin": (f"{_FROM}-[:route*5]->(b {{code: 'AUS'}}) RETURN p LIMIT 10", 10, 5),
    "five hops to New Zealand": (
        f"{_FROM}-[:route*5]->(b) WHERE b.country = 'NZ' RETURN p LIMIT 5", 5, 5
    ),
    "five long hops": (
        f"{_FROM}-[rs:route*5]->(b) WHERE all(r IN rs WHERE r.dist > 3000) RETURN p LIMIT 5", 5, 5
    ),
    "WITH and LIMIT": (f"{_FROM}-[:route*5]->(b:airport) WITH p LIMIT 5 RETURN p", 5, 5),
    "EXISTS": (f"{_FROM} WHERE EXISTS {{ (a)-[:route*5]->() }} RETURN p", 1, 0),
    "the three shortest to Wellington": (
        "MATCH p = SHORTEST 3 (a {code: 'LAX'})-[:route]->+(b {code: 'WLG'}) RETURN p", 3, 2
    ),
}  # fmt: skip


def _are_trails(paths, length):
    """Whether each path starts in Los Angeles, and has so many edges, none of them twice."""
    return all(
        path["vertices"][0]["properties"]["code"] == "LAX"
        and len({edge["id"] for edge in path["edges"]}) == len(path["edges"]) == length
        and [each["id"] for each in path["vertices"][1:]] == [e["target"] for e in path["edges"]]
        for path in paths
    )


def cypher_limits():
    """Cypher under LIMIT on air routes, beside a look-up of two hops."""
    files = [PUBLIC / "graphs" / f"air_routes_{part}.csv.gz" for part in ("edges", "nodes")]
    graph = lt.Graph.read(*files, directed=True)

    def timed(query):
        graph.cypher(query, compiled=True)
        return fastest(lambda: graph.cypher(query), seconds=0.5)

    usual = timed(_TWO_HOPS)[0]
    heading("Cypher under LIMIT", "Query", "Time", "Over two hops")
    row("all the airports two hops away", seconds(usual), "")
    for name, (query, count, length) in _LIMITED.items():
        elapsed, found = timed(query)
        paths = found["p"].to_pylist()
        agree(name, (len(paths), _are_trails(paths, length)), (count, True))
        row(name, seconds(elapsed), times(elapsed / usual))


_SCRIPT = """
CREATE CONSTRAINT FOR (o:Order) REQUIRE o.orderID IS UNIQUE;
LOAD CSV WITH HEADERS FROM 'file:///products.csv' AS row
CREATE (p:Product) SET p = row, p.price = toFloat(row.price);
CREATE INDEX FOR (p:Product) ON (p.productID);
LOAD CSV WITH HEADERS FROM 'file:///orders.csv' AS row
CALL (row) {
  MERGE (c:Customer {customerID: row.customerID}) SET c.name = row.name
  MERGE (o:Order {orderID: row.orderID}) SET o.name = row.name
  MERGE (c)-[:PURCHASED]->(o)
} IN TRANSACTIONS;
LOAD CSV WITH HEADERS FROM 'file:///details.csv' AS row
MATCH (p:Product), (o:Order) WHERE p.productID = row.productID AND o.orderID = row.orderID
CREATE (o)-[d:ORDERS]->(p) SET d.quantity = toInteger(row.quantity);
MATCH (:Customer)-->(:Order)-[d:ORDERS]->(p:Product) RETURN sum(d.quantity * p.price)
"""


def _write_shop(folder, scale):
    """Write tables that are `scale` times as long as Northwind's. Return their rows and sales."""
    pick = random.Random(1)
    products = [(at, pick.randrange(1, 99)) for at in range(77 * scale)]
    orders = [(at, pick.randrange(91 * scale), "x") for at in range(830 * scale)]
    details = [
        (pick.choice(orders)[0], pick.choice(products)[0], pick.randrange(1, 9))
        for _ in range(2155 * scale)
    ]
    for name, header, table in (
        ("products", "productID,price", products),
        ("orders", "orderID,customerID,name", orders),
        ("details", "orderID,productID,quantity", details),
    ):
        lines = [header, *(",".join(map(str, each)) for each in table)]
        Path(folder, f"{name}.csv").write_text("\n".join(lines) + "\n")
    sales = sum(products[product][1] * quantity for _, product, quantity in details)
    return len(products) + len(orders) + len(details), sales


def cypher_loading(scales=(1, 10, 100)):
    """A load script of Northwind's shape, at growing sizes. The time for a row should not grow."""
    heading("A load script", "Rows", "Time", "For each row")
    for scale in scales:
        with tempfile.TemporaryDirectory() as folder:
            count, sales = _write_shop(folder, scale)
            elapsed, found = fastest(lambda: lt.Graph().cypher(_SCRIPT, import_folder=folder))
        agree("sales", found.column(0).to_pylist(), [sales])
        row(f"{count:,}", seconds(elapsed), seconds(elapsed / count))


SUITES = [cypher_limits, cypher_loading]
