"""Walks and models."""

import numpy as np

import longtail as lt
from benchmarks.catalogue.cases import Case, Run, directed, sparse
from benchmarks.catalogue.similarity import ratings


def with_numbers(count):
    made, rng = sparse(count), np.random.default_rng(count)
    made.vertex_properties |= {"prior": rng.random(count), "age": rng.random(count)}
    return made


def _case(name, make, size, **given):
    return Case(name, make, size, 1, Run(lambda s: getattr(lt.algorithms, name)(s.graph, **given)))


CASES = [
    Case(
        "random_walks",
        sparse,
        20_000,
        1,
        Run(
            lambda s: lt.algorithms.random_walks(s.graph, 80, 1),
            lambda table: table["walk"].combine_chunks().value_lengths(),
        ),
        {
            "igraph": Run(
                lambda s: [s.igraph.random_walk(v, 79) for v in range(s.count)],
                lambda walks: [len(walk) for walk in walks],
            )
        },
    ),
    Case(
        "influence_maximization",
        directed,
        50_000,
        1,
        Run(lambda s: lt.algorithms.influence_maximization(s.graph, samples=s.count)),
    ),
    _case("matrix_factorization", ratings, 10_000),
    _case("stochastic_gradient_descent", ratings, 20_000),
    _case("k_means", with_numbers, 100_000, features=["prior", "age"], max_iter=10),
    _case("belief_propagation", with_numbers, 5000, agreement=0.55),
    _case("neighbourhood_sizes", sparse, 30_000, radius=3),
]
