"""Finding small graphs in a large one."""

__all__: list[str] = []
