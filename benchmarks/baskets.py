"""Baskets for the benchmarks, in the form that each contender takes."""

import gzip

import numpy as np
import pandas as pd
import scipy.sparse

from benchmarks.generate import PUBLIC, near, zipf

#: The public workloads, with their least counts.
KNOWN = {
    "chess": 1600,
    "mushroom": 800,
    "accidents_part": 3000,
    "T10I4D100K": 5,
    "retail": 5,
    "bms2": 10,
    "groceries": 2,
}
#: Workloads that the kernels were not tuned on.
FRESH = {"online_retail": 80, "debtags": 10, "made_sparse": 20, "made_dense": 30_000}


def available():
    named = KNOWN | FRESH
    return {name: named[name] for name in named if PUBLIC.is_dir() or name.startswith("made")}


def load(name):
    """Baskets as lists of distinct integers from 0."""
    numbers = {}
    return [
        [numbers.setdefault(item, len(numbers)) for item in dict.fromkeys(basket)]
        for basket in _read(name)
    ]


def as_matrix(baskets):
    offsets = np.cumsum([0, *map(len, baskets)], dtype=np.int32)
    items = np.fromiter((item for basket in baskets for item in sorted(basket)), np.int32)
    return scipy.sparse.csr_matrix((np.ones(len(items), bool), items, offsets))


def as_frame(baskets):
    """A row for each item of each basket, with text for items."""
    orders = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
    return pd.DataFrame(
        {"order": orders, "sku": [f"item {item}" for basket in baskets for item in basket]}
    )


def _read(name):
    rng = np.random.default_rng(1)
    if name == "made_sparse":
        sizes = 1 + rng.poisson(7, 1_000_000)
        items = near(rng, np.repeat(zipf(rng, len(sizes), 50_000, 0.8), sizes), 50_000, spread=40)
        return [basket.tolist() for basket in np.split(items, np.cumsum(sizes)[:-1])]
    if name == "made_dense":
        chances = rng.beta(0.35, 0.6, (6, 90))[rng.integers(0, 6, 200_000)]
        return [np.flatnonzero(flags).tolist() for flags in rng.random(chances.shape) < chances]
    if name == "online_retail":
        orders = pd.read_csv(PUBLIC / "logs" / "online_retail.csv.gz", dtype=str)
        return orders.groupby("InvoiceNo")["StockCode"].agg(list)
    if name == "debtags":
        with gzip.open(PUBLIC / "logs" / "debtags.txt.gz", "rt") as lines:
            return [line.strip().partition(": ")[2].split(", ") for line in lines]
    if name == "groceries":
        return [
            line.split(",")
            for line in (PUBLIC / "baskets" / "groceries.csv").read_text().splitlines()
        ]
    with gzip.open(PUBLIC / "baskets" / f"{name}.dat.gz", "rt") as lines:
        return [line.split() for line in lines]
