"""The `longtail` process."""

import gc
import signal
import sys


class _Unused:
    """Hides libraries that no command uses.

    PyArrow and Numba import them if they are installed, which takes longer than a small job.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in ("pandas", "scipy"):
            raise ModuleNotFoundError(name=name)


def main() -> None:
    sys.meta_path.insert(0, _Unused)
    # Starting up makes many objects and no garbage.
    gc.set_threshold(200_000)
    # Leave by the usual path, which removes unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    from longtail.cli.app import app

    try:
        app(prog_name="longtail")
    finally:
        gc.freeze()  # Nothing is gained by collecting at exit.


if __name__ == "__main__":
    main()
