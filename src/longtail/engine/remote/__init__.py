"""The engine that runs on Ray. Nothing outside this package imports Ray."""
