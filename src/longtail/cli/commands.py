"""Turning a function into a Typer command, with groups of options, help and error handling."""

import contextlib
import dataclasses
import functools
import inspect
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType, UnionType
from typing import Annotated, Any, get_args, get_origin

import typer

from longtail.cli import terminal
from longtail.cli.options import switch
from longtail.cli.output import check_redirection

_QUIET = inspect.Parameter(
    "quiet",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, switch("Show no progress or notes.", "-q", "--quiet")],
)
#: Each is given a text from the command line, or a default.
_CONVERTERS: dict[Any, Callable[[Any], Any]] = {str: os.fspath, int: int, float: float, Path: Path}


class _Converting:
    """Converts values that plainly suit their types, and leaves the rest to Typer, which explains.

    Typer would import Pydantic for any value, and that takes longer than a small job.
    """

    #: The type of each parameter that takes a value.
    kinds: Mapping[str, Any] = MappingProxyType({})

    def parse_args(self: Any, context: Any, arguments: list[str]) -> Any:
        for each in self.get_params(context):
            each.process_value = functools.partial(self._convert, each)
        return super().parse_args(context, arguments)  # type: ignore[misc]

    def _convert(self, parameter: Any, context: Any, value: Any) -> Any:
        kind = self.kinds.get(parameter.name)
        kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
        is_list = get_origin(kind) is list
        convert = _CONVERTERS.get(get_args(kind)[0] if is_list else kind)
        is_missing = value in (None, (), [])
        converted = None
        if convert and not is_missing:
            with contextlib.suppress(TypeError, ValueError):
                converted = list(map(convert, value)) if is_list else convert(value)
        if converted is None and (parameter.required or not is_missing):
            return type(parameter).process_value(parameter, context, value)
        return (
            parameter.callback(context, parameter, converted) if parameter.callback else converted
        )


class Group(_Converting, typer.core.TyperGroup):
    """A command that has subcommands."""


class _Command(_Converting, typer.core.TyperCommand):
    """Typer's plain help, with options in sections, and without the arguments' Python types."""

    def collect_usage_pieces(self, context: Any) -> list[str]:
        arguments = (each for each in self.params if isinstance(each, typer.core.TyperArgument))
        return [*(str(each.metavar) for each in arguments), "[OPTIONS]"]

    def format_options(self, context: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = defaultdict(list, Arguments=[], Options=[])
        for each in self.get_params(context):
            if isinstance(each, typer.core.TyperArgument):
                sections["Arguments"].append((each.metavar, each.help))
            elif isinstance(each, typer.core.TyperOption):
                sections[each.rich_help_panel or "Options"].append(each.get_help_record(context))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def register(app: typer.Typer, function: Callable[..., None], name: str) -> None:
    """Make `function` a command. A parameter whose type is a dataclass is a group of options.

    Typer reads options from a flat signature. So it is given a wrapper that has each group's fields
    as parameters, and that gathers them into the dataclasses again. Every command gets `--quiet`.
    """
    own = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in own if dataclasses.is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(function)
    def run(quiet: bool, **options: Any) -> None:
        inputs = [value for name, value in options.items() if name != "output"]
        for name, group in groups.items():
            options[name] = group(**{field: options.pop(field) for field in fields[name]})
        with terminal.session(quiet=quiet):
            check_redirection(inputs)
            function(**options)

    flat = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for each in (*own, _QUIET)
        for parameter in (fields[each.name].values() if each.name in groups else [each])
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    kinds = {each.name: get_args(each.annotation)[0] for each in flat}
    app.command(name, cls=type("Command", (_Command,), {"kinds": kinds}))(run)
