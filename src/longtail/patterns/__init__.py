"""Frequent patterns in baskets, by PFP (parallel FP-Growth) or Apriori.

Each layer imports only those below it:

    itemsets, rules, per_item       the public functions
    method, job, constraints,       what their options become
      thresholds
    apriori                         one miner of itemsets, which asks the next for a result's size
    fpgrowth                        the other miner of itemsets
    results                         compact records of itemsets, and listing them as rows
    pfp                             the F-list, sorting by it, the G-list and shards

The papers are Li, Wang, Zhang, Zhang and Chang, "PFP: Parallel FP-Growth for Query Recommendation",
2008; Han, Pei and Yin, "Mining Frequent Patterns without Candidate Generation", 2000; and Agrawal
and Srikant, "Fast Algorithms for Mining Association Rules", 1994.

An item has three numbers. Its *code* is its place in the vocabulary of all items that were read.
Its *id* is its place among those that are kept, in the items' own order. Its *rank* is its position
on the F-list, where the most frequent comes first.
"""
