"""The two ways in which a function of the backend hands a call back to NetworkX."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import networkx as nx

from longtail.errors import InputError


class Degenerate(Exception):
    """NetworkX has an error for this call, or a trivial answer. It is left to give its own."""


def require(condition: object) -> None:
    """Leave the call to NetworkX unless it meets a precondition of NetworkX's function."""
    if not condition:
        raise Degenerate


@contextmanager
def requiring(*words: str) -> Iterator[None]:
    """Do the same if an algorithm finds that it does not, and says so with any of these words."""
    try:
        yield
    except InputError as error:
        require(not any(each in str(error) for each in words))
        raise


def decline(condition: object, what: str) -> None:
    """Refuse a valid call that we cannot answer as NetworkX would. NetworkX may then run it."""
    if condition:
        raise NotImplementedError(f"Longtail does not take {what}.")


def original(name: str) -> Callable[..., Any]:
    """Return NetworkX's own implementation of a function."""
    homes = (nx, nx.community, nx.bipartite, nx.approximation)
    function = next(getattr(home, name) for home in homes if callable(getattr(home, name, None)))
    return partial(function, backend="networkx")
