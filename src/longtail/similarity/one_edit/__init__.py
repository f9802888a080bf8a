"""Strings within one edit, found by halving the window in which the edit may lie.

Two such strings are equal before the edit and after it. So if it lies in some *window* of
positions, they share a key: the hash of all that is outside. A string that shares its key with no
possible partner is dropped, and the rest go on to both halves of the window. In a window of one
position, those that share a key are pairs.

That is the deletion neighbourhood, but most strings are dropped long before they have a key for
each position, and none has more than two for each. No sample need choose where to cut, so text that
all strings share costs little. A pair is reported only where its strings first differ, and so once.

From the top down:

- `search`: the walk through the windows of each bucket.
- `pairing`: the pairs at one position, verified.
- `narrowing`: the filter that drops strings.
- `buckets`: dealing strings by their keys into buckets that fit in the cache.
- `bands`: the strings whose lengths let them match.
"""
