"""The command that serves atlases."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longtail.cli.options import option


def serve(
    atlases: Annotated[
        list[Path],
        Argument(metavar="ATLAS...", help="A file that `longtail build` wrote; or several."),
    ],
    name: Annotated[
        list[str] | None,
        option("NAME", "Serve an atlas at /NAME/. Repeat for each. By default, its file's name."),
    ] = None,
    host: Annotated[
        str, option("ADDRESS", "Where to listen. 0.0.0.0 opens the atlas to the network.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")
    ] = 8000,
    allow_host: Annotated[
        list[str] | None, option("NAME", "A Host header to answer, as a proxy's. Repeat for more.")
    ] = None,
    workers: Annotated[
        int, Option(min=1, max=256, metavar="N", help="Processes. Each holds its own copy.")
    ] = 1,
) -> None:
    """Serve an atlas as a web page and a JSON API. It picks up rebuilds.

    \b
      longtail serve searches.atlas
      longtail serve uk.atlas de.atlas --workers 2
    """
    from longtail.web import server

    server.serve(
        atlases, names=name or [], host=host, port=port, allowed=allow_host or [], workers=workers
    )
