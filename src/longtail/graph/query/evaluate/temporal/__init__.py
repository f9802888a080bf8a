"""Computing with dates, times and durations, by openCypher's rules.

`parts` takes values apart into integers. What works on those, in `arithmetic`, `fields` and
`truncation`, takes NumPy arrays just as well, which is how `vectors` serves whole columns.
"""
