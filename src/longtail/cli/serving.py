"""The command that serves an atlas."""

from typing import Annotated

from typer import Option

from longtail.cli.atlas import AtlasFile


def serve(
    atlas: AtlasFile,
    host: Annotated[
        str, Option(help="The address to listen on. 0.0.0.0 opens the atlas to the network.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A Host header to answer, such as a proxy's. Repeat for more."),
    ] = None,
) -> None:
    """Serve an atlas as a web page and a JSON API, and pick up its rebuilds.

    \b
      longtail serve searches.atlas
    """
    from longtail.web import server

    server.serve(atlas, host, port, allow_host or [])


COMMANDS = (serve,)
