"""`pyarrow.compute`, imported when one of its functions is first used.

That import takes a seventh of a small command's time, and many commands call nothing in it. Methods
of arrays such as `cast`, `take` and `filter` import it too.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # Tools look for these in every module.
        raise AttributeError(name)
    import pyarrow.compute

    globals()[name] = found = getattr(pyarrow.compute, name)
    return found
