"""Longtail as a backend of NetworkX, which finds `info` and `interface` by their entry points.

NetworkX imports `info` whenever it is imported itself, and `interface` for any call that it might
dispatch. So those load nothing heavy, and a graph is converted only once a function will run.
Each other module has the functions of one family, with NetworkX's names and parameters.
"""
