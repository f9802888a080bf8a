"""Threads on which miners take the paths that they take on a cluster."""

from contextlib import contextmanager

import longtail as lt


class Apart(lt.Threads):
    @contextmanager
    def start(self):
        with super().start() as run:
            run.is_remote = True
            yield run
