"""Where work runs: the contract that miners are written against, and the engines behind it.

Start with `base.py`. From the top down, each line imports only from those below it:

    cluster, keywords                the engine `Ray`, and the keywords of every job
    remote                           what runs on Ray
    stored_reading, on_demand        a table read into the store, and a run that starts late
    exchange                         rows in the store: shuffling them, and fetching them by number
    threads, mapreduce               the default engine, and the map/reduce driver
    serial                           a run in the caller's thread, or within a task
    reading, listing, limits, store  a job's first and last steps, and local blocks
    base, memory                     the contract, and budgets
    cgroups                          a container's limits
"""
