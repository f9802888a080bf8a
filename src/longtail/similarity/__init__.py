"""The similarity join: Pass-Join-K for edits, prefix filtering for sets and weights, and scans.

From the top down, each layer importing only from those below it:

- `pairs`, `table_join`, `clusters` and `lookup`: the four public tools.
- `sharding`: `join` and `dedupe` on tables that stay in the store, a group of rows at a time.
- `records`: reading users' tables, and matching on several columns.
- `job`: a join as tasks, which are lengths with a shuffle, or else ranges of rows.
- `searching`: indexes that are searched a row at a time, also for the nearest.
- `one_edit`: the search at one edit, which needs no index.
- `indexing`: filter and verify for one length, and the planner.
- `strings`: text as symbols, partitioned by length, and numbers as integers.
- `options`: the keywords that the tools share.
- `metrics`: one module for each metric.
"""
