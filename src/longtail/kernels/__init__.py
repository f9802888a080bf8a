"""Compiled parts that the miners share."""
