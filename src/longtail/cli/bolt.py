"""`longtail graph serve`: the command that answers Neo4j's drivers."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import longtail as lt
from longtail.cli.options import option, switch
from longtail.errors import InputError, OptionError


def serve(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A live or a saved graph.")],
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")
    ] = 7687,
    host: Annotated[
        str, option("ADDRESS", "Where to listen. Beyond loopback, set LONGTAIL_PASSWORD.")
    ] = "127.0.0.1",
    write: Annotated[
        bool, switch("Let clients change the graph, which is made if need be.", "--write")
    ] = False,
    import_folder: Annotated[
        Path | None, option("FOLDER", "The only files that LOAD CSV may read. By default, none.")
    ] = None,
    tls_cert: Annotated[Path | None, option("FILE", "Use TLS, with this certificate.")] = None,
    tls_key: Annotated[Path | None, option("FILE", "Its private key, if that is apart.")] = None,
    timeout: Annotated[float, option("SECONDS", "The longest that a query may run.")] = 60,
    idle_timeout: Annotated[
        float, option("SECONDS", "The longest that a transaction which writes may be idle.")
    ] = 10,
    memory: Annotated[
        str | None, option("SIZE", "Each query's budget. By default, an eighth of the machine's.")
    ] = None,
    threads: Annotated[int | None, option("N", "For each query. By default, one a core.")] = None,
    max_connections: Annotated[int, Option(min=1, metavar="N", help="Clients at once.")] = 256,
    max_message: Annotated[
        str, option("SIZE", "The limit on a query with its parameters.")
    ] = "16MB",
) -> None:
    """Answer Cypher over Bolt, for Neo4j's drivers. It only reads, unless --write.

    \b
      longtail graph serve saved --port 7687
      longtail graph serve shop --write --import-folder incoming
    """
    from longtail.engine.memory import default_budget, parse_size
    from longtail.graph.bolt import server
    from longtail.graph.bolt.settings import PASSWORD_VARIABLE, Settings
    from longtail.graph.bolt.sharing import share_interpreter

    if not (0 < timeout < 1e9 and 0 < idle_timeout < 1e9):
        raise OptionError("--timeout and --idle-timeout must be numbers of seconds above 0.")
    if import_folder and not import_folder.is_dir():
        raise OptionError(f"--import-folder must be a folder, and {import_folder} is none.")
    if tls_key and not tls_cert:
        raise OptionError("--tls-key needs --tls-cert.")
    if (password := os.environ.get(PASSWORD_VARIABLE)) == "":
        raise OptionError(f"{PASSWORD_VARIABLE} is empty. Put a password in it, or unset it.")
    settings = Settings(
        engine=lt.Threads(threads, memory or default_budget() // 4),
        writes=write,
        password=password,
        import_folder=import_folder,
        timeout=timeout,
        idle_timeout=idle_timeout,
        most_connections=max_connections,
        most_message_bytes=parse_size(max_message, option="max_message"),
    )
    address = server.address_for(host, port, has_password=password is not None)
    tls = server.tls_context(tls_cert, tls_key) if tls_cert else None
    if not tls and not server.is_loopback(address):
        print("Without --tls-cert, the password and the data travel unencrypted.", file=sys.stderr)
    with _open(folder, writes=write) as graph:
        graph.cypher("RETURN 1")  # The first query loads the parser, and no client should wait.
        signals = _catch_signals()
        name = folder.resolve().name
        with server.Server(graph, settings, name=name, address=address, tls=tls) as running:
            place = f"{f'[{host}]' if ':' in host else host}:{running.port}"
            rights = "to read and write" if write else "read-only"
            print(f"Serving {folder}, {rights}, at bolt{'+s' * bool(tls)}://{place}", flush=True)
            share_interpreter(running, until=lambda: bool(signals))


def _open(folder: Path, *, writes: bool) -> "lt.Graph[Any]":
    from longtail.graph.store.folders import is_live
    from longtail.graph.store.saved_graph import saved_at

    if writes:
        is_new = not folder.is_dir() or not any(folder.iterdir())
        return lt.Graph.open(folder, directed=is_new or None)
    if is_live(folder):
        return lt.Graph.open(folder, read_only=True)
    if not saved_at(folder):
        raise InputError(
            f"{folder} is not the folder of a graph. Make one with `longtail graph cypher --save`, "
            "or start an empty one with --write."
        )
    return lt.Graph.read(folder)


def _catch_signals() -> list[int]:
    """A list that Ctrl-C and SIGTERM are added to. They raise nothing, so the stop is orderly."""
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: caught.append(number))
    return caught
