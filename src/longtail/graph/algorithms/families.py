"""Finding an algorithm by its name. Only its family is imported, since all take a while."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    """The names of all the algorithms, by family."""
    files = sorted(_FOLDER.glob("*/__init__.py"))
    return [name for file in files for name in _family_of(file).__all__]


def find(name: str) -> Callable[..., Any] | None:
    """The function of the algorithm that has this name, if there is one."""
    programs = _FOLDER.glob(f"*/{name}.flash") if name.isidentifier() else ()
    found = (getattr(each, name) for each in map(_family_of, programs) if name in each.__all__)
    return next(found, None)


def _family_of(file: Path) -> ModuleType:
    return import_module(f"{__package__}.{file.parent.name}")
