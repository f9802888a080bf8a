"""What a server allows its clients."""

from dataclasses import dataclass, field
from pathlib import Path

from longtail.engine.threads import Threads

PASSWORD_VARIABLE = "LONGTAIL_PASSWORD"
#: The name under which drivers ask for a server's default database.
DATABASE = "neo4j"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The rights and the limits of each client. Times are in seconds."""

    #: The threads and the memory budget of each query.
    engine: Threads = field(default_factory=Threads)
    writes: bool = False
    password: str | None = field(default=None, repr=False)
    #: The only folder that `LOAD CSV` may read, if there is one.
    import_folder: Path | None = None
    #: How long a query may run, and how long it may wait for the writer's turn before that.
    timeout: float = 60
    #: How long a transaction may hold the writer's turn while its client does nothing.
    idle_timeout: float = 10
    logon_timeout: float = 10
    most_connections: int = 256
    most_message_bytes: int = 16_000_000
