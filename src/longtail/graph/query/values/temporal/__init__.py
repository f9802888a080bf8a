"""Dates, times and durations: their classes, their calendar and zones, and their Arrow arrays.

Cypher's values have nanoseconds, years up to ±999,999,999, and durations whose parts differ in
sign. Neither `datetime` nor `whenever` holds those. So a value is a few integers, and the calendar
and the zones' rules come from `datetime` and `zoneinfo`, and for whole columns from NumPy.
"""
