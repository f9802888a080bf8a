import re

from tests.cli.running import on_terminal, run


def test_similar(write):
    path = write("smith\nsmyth\njones\n", "names.txt")
    assert run("similar", path, "--max-distance", 1).stdout == "left,right,distance\n0,1,1\n"
    found = run(
        "similar", "-", path, "--min-similarity", "80%", "--text", "--fold", "case", input="Jonas\n"
    )
    assert found.stdout == "left,right,similarity,left_text,right_text\n0,2,0.8,Jonas,jones\n"
    assert "smyth" in on_terminal("similar", path, "--max-distance", 1)


def test_join_and_dedupe(write):
    left = write("name,city\nAnn,Köln\nBob,Bonn\nAnne,Köln\n".encode("cp1252"), "a.csv")
    right = write("Name;City\nAnna;Koln\n", "b.csv")
    options = ["--on", "name", "--on", "city", "--max-distance", "name=1"]
    options += ["--min-similarity", "city=0.7", "--encoding", "cp1252"]
    assert run(
        "join", left, right, *options, "--how", "left", "--keep", "one-to-one"
    ).stdout.splitlines() == [
        "name,city,Name,City,distance_name,similarity_city",
        "Ann,Köln,Anna,Koln,1,0.75",
        "Bob,Bonn,,,,",
        "Anne,Köln,,,,",
    ]
    assert run("dedupe", left, *options).stdout.splitlines()[-1] == "Anne,Köln,0,Ann,1,1"


def test_each_column_has_its_own_metric(write):
    left = write("firm,paid,at\nHolt Marine,10.10,2024-05-01 09:00\n", "a.csv")
    right = write("firm,paid,at\nMarine Holt,10.2,2024-05-01 09:05\nHolt,,\n", "b.csv")
    options = "--on firm --on paid --on at --metric tfidf --metric number --metric time "
    options += (
        "--q firm=words --min-similarity firm=0.5 --max-distance paid=0.1 --max-distance at=5m"
    )
    lines = run("join", left, right, *options.split()).stdout.splitlines()
    assert lines[0].endswith(",similarity_firm,distance_paid,distance_at")
    assert lines[1].endswith(",Marine Holt,10.2,2024-05-01 09:05,1,0.1,300")
    assert re.fullmatch(r".*,Holt,,,0\.\d+,,", lines[2])


def test_the_best_needs_no_threshold(write):
    left, right = write("kitten\n", "a.txt"), write("a mattress\nsitting\n", "b.txt")
    assert run("join", left, right, "--keep", "best").stdout.endswith("kitten,sitting,3\n")
