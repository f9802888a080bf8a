"""Graphs that no one machine holds: `graph` has their form, and `tables` reads them."""
