"""Kill a writer at random moments, and check what it leaves. Run as: killing.py FOLDER KILLS.

It forks, so that each writer starts at once. The journal is kept short, so that much of a writer's
time goes into checkpoints. It prints how many of the kills came within one.
"""

import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import longtail as lt
from longtail.graph.live import folder as folders

TURNS = "MATCH (c:Counter) RETURN c.turns"


def take_turn(graph, turn):
    """One commit, of several parts. Each turn leaves three edges, and deletes a vertex."""
    with graph.transaction():
        graph.cypher("MERGE (c:Counter {id: -1}) SET c.turns = $turn", {"turn": turn})
        graph.add_edges({"source": [turn] * 4, "target": [-1, -1, -1, -2], "turn": [turn] * 4})
        graph.cypher("MATCH (n {id: -2}) DETACH DELETE n")


def checked_turns(graph):
    """How many turns a graph has. Each must be there whole."""
    (turns,) = graph.cypher(TURNS)[0].to_pylist() or [0]
    found = graph.cypher("MATCH (a)-[e]->(b) RETURN id(e), a.id, e.turn, b.id ORDER BY id(e)")
    expected = [(4 * t + each, t + 1, t + 1, -1) for t in range(turns) for each in range(3)]
    assert list(zip(*found.to_pydict().values(), strict=True)) == expected
    assert graph.vertex_count == turns + bool(turns)
    return turns


def write_until_killed(folder, receipts):
    graph = lt.Graph.open(folder, directed=True)
    turn = checked_turns(graph)
    while True:
        take_turn(graph, turn := turn + 1)
        os.write(receipts, b".")


def main(folder, kills):
    folders._LEAST_LONG = 1000
    rng, turns, in_checkpoints = random.Random(0), 0, 0
    with lt.Graph.open(folder) as warm:
        for turn in range(1, 9):
            take_turn(warm, turn)
    for kill in range(kills):
        if is_new := kill % 10 == 0:
            shutil.rmtree(folder)
            turns = 0
        reading, receipts = os.pipe()
        if not (child := os.fork()):
            try:
                write_until_killed(folder, receipts)
            finally:
                os._exit(1)
        os.close(receipts)
        with open(reading, "rb", buffering=0) as pipe:
            # A writer of a new graph may be killed while it makes the folder.
            returned = 0 if is_new else len(pipe.read(1))
            while kill % 3 == 1 and len(list(folder.glob("checkpoint-*"))) < 2:
                time.sleep(0.0002)  # Every third kill is aimed at a checkpoint.
            time.sleep(rng.random() * (0.002 if kill % 3 == 1 else 0.03))
            os.kill(child, signal.SIGKILL)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            returned += len(pipe.readall())
        in_checkpoints += len(list(folder.glob("checkpoint-*"))) > 1
        opening = lt.Graph.read if kill % 2 else lt.Graph.open
        with opening(folder, directed=True) as graph:
            # One more may have been committed just before it could return.
            before, turns = turns, checked_turns(graph)
            assert turns - before in (returned, returned + 1)
    print(in_checkpoints)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
