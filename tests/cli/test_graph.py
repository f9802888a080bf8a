import subprocess

import longtail as lt
from tests.cli.running import command, on_terminal, run

EDGES = "# a square\n007 b 1\nb c 2\nc d 3\nd 007 9\n"


def test_an_algorithm(write, tmp_path):
    edges = write(EDGES, "edges.txt")
    shown = run("graph", "shortest-paths", edges, "--source", "007").stdout
    assert shown.replace('"', "").split() == ["id,distance", "007,0", "b,1", "c,3", "d,6"]
    run("graph", "pagerank", "-", "--iterations", 0, "-o", tmp_path / "out.jsonl", input=EDGES)
    assert (tmp_path / "out.jsonl").read_text().count("0.25") == 4
    table = write("from,to\n1,2\n")
    assert "no vertex 'z'" in run("graph", "bfs", edges, "--source", "z", status=2).stderr
    assert "input" in run("graph", "components", table, "-o", table, status=2).stderr


def test_none_stands_for_no_property(write):
    options = ["--source", "b", "--target", "d", "--capacity", "None"]
    shown = run("graph", "maximum-flow-value", write(EDGES, "edges.txt"), *options).stdout
    assert shown.split()[1:] == ["2"]


def test_a_plan_is_printed_after_the_progress_is_gone(write):
    shown = on_terminal("graph", "gremlin", "g.V().out()", write(EDGES, "edges.txt"), "--explain")
    assert "in FLASH" in shown.rpartition("\x1b")[2]


def test_a_program(write):
    edges = write("from;to\n1;2\n2;3\n", "edges.csv")
    program = write("return set(s).push(out).{id, x = k * 2, name, n = sum(xs)};", "next.flash")
    given = ["--param=s=2", "--param=k=1.25", "--param=name=Ann", "--param=xs=[1,2]", "--directed"]
    assert run("graph", "run", program, edges, *given).stdout.replace('"', "").split()[1:] == [
        "3,2.5,Ann,3"
    ]
    assert "Rewrites:" in run("graph", "explain", program, edges, *given).stdout
    lines = run("graph", "run", program, edges, status=2).stderr.splitlines()[-3:]
    assert "Line 1, column 12" in lines[0]
    assert lines[2].index("^") == lines[1].index("s)")


def test_the_list_and_the_help():
    assert "core-number" in run("graph", "list").stdout
    assert "longtail graph bfs edges.txt --source 1" in run("graph", "bfs", "--help").stdout
    assert "Did you mean 'louvain-communities'?" in run("graph", "louvain", status=2).stderr


def test_queries_and_saving(write, tmp_path):
    edges, saved = write("source,target,km\na,b,5\nb,c,7\n"), tmp_path / "saved"
    query = "MATCH (a {id: $from})-[e]->(b) RETURN b.id AS town, e.km AS km"
    assert run("graph", "cypher", query, edges, "--param", "from=b").stdout == "town,km\nc,7\n"
    assert "in FLASH" in run("graph", "gremlin", "g.V().out()", edges, "--explain").stdout
    change = "MATCH (n {id: 'a'}) DETACH DELETE n"
    assert "--save" in run("graph", "cypher", change, edges, status=2).stderr
    assert run("graph", "cypher", change, edges, "--save", saved).stdout == ""
    assert run("graph", "gremlin", "g.E().values('km')", saved).stdout == "value\n7\n"
    assert "column 9" in run("graph", "cypher", "MATCH (a", edges, status=2).stderr


def test_a_weight_is_named_only_if_it_is_used(write):
    edges = write("Source,Target,Type,Weight\nx,y,Directed,9\nx,z,Directed,1\nz,x,Directed,1\n")

    def scores(ran):
        return [round(float(row.split(",")[1]), 3) for row in ran.stdout.split()[1:]]

    weighted = run("graph", "pagerank", edges)
    assert scores(weighted) == [0.351, 0.444, 0.206]
    assert "weight: Weight" in weighted.stderr and "as directed" in weighted.stderr
    plain = run("graph", "pagerank", edges, "--weight", "None")
    assert scores(plain) == [0.394, 0.303, 0.303] and "Weight" not in plain.stderr
    assert "Weight" not in run("graph", "components", edges).stderr
    ignored = run("graph", "closeness-centrality", edges, "--weight", "Weight").stderr
    assert "does not use 'Weight'. To use it, add --distance weight" in ignored
    assert "--undirected" in run("graph", "bridges", edges, status=2).stderr
    assert run("graph", "bridges", edges, "--undirected").stdout.split()[1:] == ["x,y"]


def test_two_runs_at_once_lose_no_write(tmp_path):
    saved = tmp_path / "saved"
    lt.Graph().save(saved)
    words = command("graph", "cypher", "CREATE ()", saved, "--save", saved)
    runs = [subprocess.Popen(words, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    refusals = [error for each in runs if (error := each.communicate()[1]) and each.returncode]
    assert all("meanwhile" in each for each in refusals)
    assert lt.Graph.read(saved).vertex_count == 2 - len(refusals) > 0


def test_a_load_script_from_a_file(write, tmp_path):
    write("name\nada\nben\n", "people.csv")
    script = write(
        "LOAD CSV WITH HEADERS FROM 'file:///people.csv' AS row\nCREATE (:P {name: row.name});",
        "a.cypher",
    )
    count, saved = (
        write("RETURN 1;\nMATCH (n:P) RETURN count(n) AS n;", "b.cypher"),
        tmp_path / "saved",
    )
    assert (
        "--import-folder"
        in run("graph", "cypher", "--file", script, "--save", saved, status=2).stderr
    )
    run("graph", "cypher", "--file", script, "--import-folder", tmp_path, "--save", saved)
    assert run("graph", "cypher", "--file", count, saved).stdout.split()[1:] == ["2"]
    assert "--file" in run("graph", "cypher", count, saved, status=2).stderr
