"""An obvious graph in dictionaries, and random writes that are made to it and to a real one."""

import copy
import itertools
from collections import Counter

from tests.graph.making import rows

VALUES = [None, 0, 1, 2, 3]
ODD = [*VALUES, 1.5, "one", True, [1, 2], []]


class Model:
    """Vertices by id, as `{"labels", "x", "odd"}`, and edges by id, as `{"ends", "type", "w"}`."""

    def __init__(self, name):
        self.vertices, self.edges, self.made, self.name = {}, {}, 0, name

    def copy(self):
        return copy.deepcopy(self)

    def vertex(self, id, labels=(), x=None):
        self.vertices.setdefault(id, {"labels": set(labels), "x": x, "odd": None})

    def edge(self, source, target, type, w):
        self.edges[self.made] = {"ends": (source, target), "type": type, "w": w}
        self.made += 1

    def drop_edges(self, test):
        self.edges = {id: edge for id, edge in self.edges.items() if not test(id, edge)}

    def write(self, graph, random):
        """Make one random write to both."""
        a, b = (self.name(random.randrange(14)) for _ in range(2))
        x, label, type = random.choice(VALUES), random.choice("AB"), random.choice("RS")
        given, both = {"a": a, "b": b, "x": x}, a in self.vertices and b in self.vertices
        own = self.vertices.get(a, {"labels": set()})
        pair = "MATCH (a {id: $a}), (b {id: $b})"
        match random.randrange(16):
            case 0 | 1:
                graph.cypher(f"MERGE (n {{id: $a}}) ON CREATE SET n:{label}, n.x = $x", given)
                self.vertex(a, label, x)
            case 2 | 3:
                graph.cypher(f"{pair} CREATE (a)-[:{type} {{w: $x}}]->(b)", given)
                if both:
                    self.edge(a, b, type, x)
            case 4:
                graph.cypher(f"{pair} MERGE (a)-[:R]->(b)", given)
                if both and ((a, b), "R") not in [
                    (e["ends"], e["type"]) for e in self.edges.values()
                ]:
                    self.edge(a, b, "R", None)
            case 5:
                graph.cypher(f"MATCH (n {{id: {a!r}}}) SET n.x = {'null' if x is None else x}")
                own["x"] = x
            case 6:
                own["odd"] = odd = random.choice(ODD)
                graph.cypher("MATCH (n {id: $a}) SET n.odd = $odd", {"a": a, "odd": odd})
            case 7 if x:
                graph.cypher(f"MATCH (n {{id: $a}}) SET n:{label}", given)
                own["labels"].add(label)
            case 7:
                graph.cypher(f"MATCH (n {{id: $a}}) REMOVE n:{label}", given)
                own["labels"].discard(label)
            case 8:
                graph.cypher("MATCH (n {id: $a}) DETACH DELETE n", given) if x else graph.gremlin(
                    f"g.V({a!r}).drop()"
                )
                self.vertices.pop(a, None)
                self.drop_edges(lambda _, edge: a in edge["ends"])
            case 9:
                graph.cypher("MATCH ({id: $a})-[e {w: $x}]-() DELETE e", given)
                self.drop_edges(lambda _, e: a in e["ends"] and x is not None and e["w"] == x)
            case 10:
                chosen = random.randrange(self.made + 1)
                graph.gremlin("g.E(e).drop()", {"e": chosen})
                self.drop_edges(lambda id, _: id == chosen)
            case 11:
                graph.cypher(f"MATCH (:{label})-[e:{type}]->() SET e.w = $x", given)
                for edge in self.edges.values():
                    if edge["type"] == type and label in self.vertices[edge["ends"][0]]["labels"]:
                        edge["w"] = x
            case 12 if b not in self.vertices and a in self.vertices:
                graph.cypher("MATCH (n {id: $a}) SET n.id = $b", given)
                self.vertices[b] = self.vertices.pop(a)
                for edge in self.edges.values():
                    edge["ends"] = tuple(b if end == a else end for end in edge["ends"])
            case 13:  # It is rolled back, after it has added to every part of the overlay.
                try:
                    with graph.transaction():
                        other = self.copy()
                        for _ in range(3):
                            other.write(graph, random)
                        raise LookupError
                except LookupError:
                    pass
            case _:
                ends = [[self.name(random.randrange(14)) for _ in range(3)] for _ in range(2)]
                more = {"label": [type] * 3, "w": [x] * 3} if x is not None else {}
                graph.add_edges({"source": ends[0], "target": ends[1], **more})
                for source, target in zip(*ends, strict=True):
                    self.vertex(source), self.vertex(target)
                    self.edge(source, target, type if more else None, x)

    def check_contents(self, ask):
        """`ask` runs Cypher."""
        found = rows(ask("MATCH (n) RETURN id(n), n.id, labels(n), n.x, n.odd"))
        assert {id: (own, {*labels}, x, odd) for id, own, labels, x, odd in found} == {
            id: (id, v["labels"], v["x"], v["odd"]) for id, v in self.vertices.items()
        }
        assert len(found) == len(self.vertices)
        found = rows(
            ask("MATCH (a)-[e]->(b) RETURN id(e), a.id, b.id, type(e), e.w ORDER BY id(e)")
        )
        expected = [(id, *e["ends"], e["type"], e["w"]) for id, e in self.edges.items()]
        assert found == expected, {*found} ^ {*expected}

    def check_a_read(self, ask, random):
        """Compare the answers to one random question."""
        a, x, label = self.name(random.randrange(14)), random.randrange(4), random.choice("AB")
        vertices, edges = self.vertices, [(id, *e["ends"], e) for id, e in self.edges.items()]
        twos = [(p, q) for p, q in itertools.permutations(edges, 2) if p[2] == q[1]]
        some = [self.name(each) for each in range(0, 40, 2)]
        xs, odds = ({id: v[key] for id, v in vertices.items()} for key in ("x", "odd"))
        has = {id: label in vertex["labels"] for id, vertex in vertices.items()}
        cases = {
            "(n {x: $x}) RETURN n.id": [id for id in xs if xs[id] == x],
            "(n {odd: $x}) RETURN n.id": [id for id in odds if repr(odds[id]) == repr(x)],
            "(n) WHERE n.x > $x RETURN n.id": [id for id in xs if (xs[id] or 0) > x],
            "(n) WHERE n.id IN $some RETURN n.id": [id for id in some if id in vertices],
            f"(n:{label}) RETURN count(n)": [sum(has.values())],
            "()-[e:R]->() RETURN count(e)": [sum(e["type"] == "R" for *_, e in edges)],
            "({id: $a})--(n) RETURN n.id": [
                t if s == a else s for _, s, t, _ in edges if a in (s, t)
            ],
            f"(n:{label})<-[{{w: $x}}]-() RETURN n.id": [
                t for _, _, t, e in edges if e["w"] == x and has[t]
            ],
            "({id: $a})-->()-->(n) RETURN n.id": [q[2] for p, q in twos if p[1] == a],
            "(n)-->()-->(n) RETURN n.id": [q[2] for p, q in twos if p[1] == q[2]],
            "(n)-->(m) WHERE n.id < m.id RETURN n.id": [s for _, s, t, _ in edges if s < t],
            "({id: $a})-[*]->(n) RETURN DISTINCT n.id": self.reached(a),
            "(n) WITH n ORDER BY n LIMIT 2 RETURN n.id": sorted(vertices)[:2],
        }
        query, expected = random.choice([*cases.items()])
        found = rows(ask(f"MATCH {query}", {"a": a, "x": x, "some": some}))
        assert Counter(each for (each,) in found) == Counter(expected), query

    def reached(self, start):
        found, ends = set(), [edge["ends"] for edge in self.edges.values()]
        while more := {target for source, target in ends if source in {start, *found}} - found:
            found |= more
        return found
