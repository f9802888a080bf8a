"""Indexes that are searched a row at a time, for all its matches or for its nearest."""
