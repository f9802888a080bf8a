"""The K most frequent terms, exactly.

`terms` reads them, and `most_frequent` chooses the method. `heavy_hitters` answers for skewed input
in one scan, with a table of `candidates`. `hash_aggregation` counts whatever that leaves, by
`partitions` and `counter`. `ranking` keeps the top K, and `external_sort` orders results that may
not fit in memory.
"""
