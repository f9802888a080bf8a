"""Puzzles, against NetworkX's search of their whole graphs of states."""

import itertools
import random

import networkx as nx
import pytest

import longtail as lt
from tests.graph.algorithms.test_paths import SEEDS
from tests.graph.making import rows


def test_pushbox(way):
    solved = 0
    for seed in SEEDS:
        pick, board = random.Random(seed), nx.grid_2d_graph(5, 5)
        player, target, *walls = pick.sample([cell for cell in board if cell != (2, 2)], 4)
        board.remove_nodes_from(walls)
        states = nx.DiGraph()
        for (v, u), box in itertools.product(board.to_directed().edges, board):
            moved = (2 * u[0] - v[0], 2 * u[1] - v[1]) if u == box else box
            if moved in board:
                states.add_edge((v, box), (u, moved), weight=1 + 1000 * (u == box))
        reached = nx.single_source_dijkstra_path_length(states, (player, (2, 2)))
        best = min((cost for (_, box), cost in reached.items() if box == target), default=None)
        for cell in board:
            board.nodes[cell].update(x=cell[0], y=cell[1])
        graph = lt.Graph.from_networkx(nx.relabel_nodes(board, str))
        found = rows(lt.algorithms.pushbox(graph, str(player), "(2, 2)", str(target), **way))
        assert bool(found) == (best is not None)
        if found:
            solved += 1
            cells = {str(cell): cell for cell in board}
            played = [(cells[v], cells[box]) for _, v, box, _ in found]
            assert (played[0], played[-1][1]) == ((player, (2, 2)), target)
            assert (
                nx.path_weight(states, played, "weight")
                == best
                == found[-1][0] + 1000 * found[-1][3]
            )
    assert solved


def puzzle(board, tiles, goal=()):
    board = nx.convert_node_labels_to_integers(board)
    nx.set_node_attributes(board, dict(enumerate(tiles)), "tile")
    nx.set_node_attributes(board, dict(enumerate(goal)), "goal")
    return lt.Graph.from_networkx(board)


def slid(tiles, source, target):
    swapped = {source: target, target: source}
    return tuple(tiles[swapped.get(cell, cell)] for cell in range(len(tiles)))


@pytest.mark.parametrize(
    "board", [nx.grid_2d_graph(2, 3), nx.house_graph(), nx.cycle_graph(5)], ids=str
)
def test_sliding_puzzle(way, board):
    board, pick = nx.convert_node_labels_to_integers(board), random.Random(1)
    every = list(itertools.permutations(board))
    states = nx.Graph(
        (tiles, slid(tiles, cell, tiles.index(0)))
        for tiles in every
        for cell in board[tiles.index(0)]
    )
    for _ in SEEDS:
        tiles, goal = pick.choices(every, k=2)
        graph = puzzle(board, tiles, goal)
        if not nx.has_path(states, tiles, goal):
            with pytest.raises(lt.InputError, match="No moves"):
                lt.algorithms.sliding_puzzle(graph, goal="goal", **way)
            continue
        found = rows(lt.algorithms.sliding_puzzle(graph, goal="goal", **way))
        assert len(found) == nx.shortest_path_length(states, tiles, goal)
        for _, tile, source, target in found:
            assert (tiles[source], tiles[target], board.has_edge(source, target)) == (tile, 0, True)
            tiles = slid(tiles, source, target)
        assert tiles == goal


def test_the_eight_puzzle():
    grid = nx.grid_2d_graph(3, 3)
    assert rows(lt.algorithms.sliding_puzzle(puzzle(grid, [1, 2, 3, 4, 5, 6, 7, 8, 0]))) == []
    near = puzzle(grid, [1, 2, 3, 4, 0, 6, 7, 5, 8])
    assert rows(lt.algorithms.sliding_puzzle(near)) == [(1, 5, 7, 4), (2, 8, 8, 7)]
    for tiles, message in [
        ([2, 1, 3, 4, 5, 6, 7, 8, 0], "No moves"),
        ([1, 1, 3, 4, 5, 6, 7, 8, 0], "once each"),
        ([8, 6, 7, 2, 5, 4, 3, 0, 1], "too many boards"),
    ]:
        with pytest.raises(lt.InputError, match=message):
            lt.algorithms.sliding_puzzle(puzzle(grid, tiles), most_boards=50)
