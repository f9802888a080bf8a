"""The `longtail` command and its subcommands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from longtail.cli import commands

#: The modules here and their commands, in the order of the help.
_COMMANDS = {
    "building": ("build", "evaluate"),
    "lookup": ("related", "patterns", "suggest", "spellings", "topics", "info", "export"),
    "serving": ("serve",),
    "counting": ("top",),
    "patterns": ("itemsets", "rules", "predict", "top-patterns"),
    "similarity": ("similar", "join", "dedupe"),
    "warmup": ("warmup",),
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"longtail {version('longtail')}")
        raise typer.Exit


def longtail(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact, fast mining of logs, baskets, strings and graphs.

    \b
      longtail build searches.csv -o searches.atlas
      longtail related searches.atlas "apple"
      longtail serve searches.atlas
    """


def make_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Make the command. If `arguments` name a subcommand it has only that, which starts sooner."""
    app = typer.Typer(
        callback=longtail,
        cls=commands.Group,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    named, *rest = arguments or [""]
    is_known = named == "graph" or any(named in names for names in _COMMANDS.values())
    for module, names in _COMMANDS.items():
        for name in (name for name in names if name == named or not is_known):
            function = getattr(import_module(f"longtail.cli.{module}"), name.replace("-", "_"))
            commands.register(app, function, name)
    if named == "graph" or not is_known:
        app.add_typer(import_module("longtail.cli.graph").make_app(rest), name="graph")
    return app
