"""Graphs, and the FLASH language in which their algorithms are written."""
