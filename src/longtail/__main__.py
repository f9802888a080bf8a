"""The `longtail` process."""

import _thread
import atexit
import contextlib
import gc
import os
import signal
import sys
import time


class _Unused:
    """Hides libraries that no command uses.

    PyArrow and Numba import them if they are installed, which takes longer than a small job.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in ("pandas", "scipy"):
            raise ModuleNotFoundError(name=name)


class _Stopping:
    """Ends the process on a signal by the usual path, which removes unfinished files.

    The exception can arise anywhere. A library may turn it into an error of its own, so the signal
    is remembered. A library or a finaliser may drop it, so it is repeated until it takes effect.
    """

    number = 0
    _is_repeat = False

    def __call__(self, number: int, frame: object) -> None:
        is_repeat, self._is_repeat = self._is_repeat, False
        if is_repeat and sys.exception() is not None:
            return  # It has taken effect, and the run is clearing up.
        if not self.number:
            self.number = number
            sys.excepthook = lambda *_: None
            sys.unraisablehook = lambda _: None
            _thread.start_new_thread(self._repeat, ())
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def _repeat(self) -> None:
        while True:
            time.sleep(0.2)
            self._is_repeat = True
            _thread.interrupt_main(signal.Signals(self.number))


def _end_quickly() -> None:
    """End the process without taking its modules apart, which takes as long as a small job.

    It is the last of the exit handlers, so threads have ended and temporary files are gone. If the
    output cannot be flushed, the usual path says so.
    """
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def main() -> None:
    stopping, is_success = _Stopping(), False
    atexit.register(lambda: _end_quickly() if is_success else None)
    # A shell has its background jobs ignore Ctrl-C.
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    try:
        for number in numbers:
            signal.signal(number, stopping)
        sys.meta_path.insert(0, _Unused)
        # No command multiplies large matrices, so NumPy need not start threads for that.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Starting up makes many objects and no garbage.
        gc.set_threshold(200_000)

        from longtail.cli.allocator import reuse_freed_memory
        from longtail.cli.app import make_app

        reuse_freed_memory(sys.argv[1:])
        make_app(sys.argv[1:])(prog_name="longtail")
    except BaseException as error:
        is_success = isinstance(error, SystemExit) and not error.code
        if is_success or not stopping.number:
            raise
        sys.exit(128 + stopping.number)
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        gc.freeze()  # Nothing is gained by collecting at exit.


if __name__ == "__main__":
    main()
