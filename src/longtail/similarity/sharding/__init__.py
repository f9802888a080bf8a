"""`join` and `dedupe` on tables that stay in the store: on a cluster, or beyond the budget.

Rows are sent to *buckets* by keys that any matching pair shares, as Pass-Join-K's map/reduce plan
has it. A task runs the usual matcher on a bucket, or on two chunks of one that is too large. The
pairs are then shuffled by their left rows, and the result's columns are fetched by row number.

From the top down:

- `join`, `dedupe`: the two jobs.
- `values`: the distinct values that `dedupe` matches.
- `matching`: the shuffle into buckets, and the search in each.
- `pairs`: the shuffle of pairs.
- `planner`: which keys to use, by a sample.
- `routes`: the kinds of keys.
- `tables`: the tables in the store, and what a metric must know of them as a whole.
- `cells`: the cells that decide matches, as rows that can be shuffled.
- `budget`: whether tables fit in memory, and how much a task takes on.
"""
