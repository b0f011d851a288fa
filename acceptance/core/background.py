"""Carries an error from any thread to the one that leads the run, so that none is lost or printed raw."""

import threading

from .errors import DiskFull, WipecheckError, is_disk_full, sentence_for

_errors: list[BaseException] = []
# Once set, every wait in another thread ends as the leading one did.
interrupted = threading.Event()


def catch_thread_errors() -> None:
    """From here on, an error that ends a thread is deferred."""
    threading.excepthook = lambda crash: defer(crash.exc_value or crash.exc_type())


def defer(error: BaseException) -> None:
    """Keep `error` for `raise_deferred`."""
    _errors.append(error)


def raise_deferred() -> None:
    """Raise the first deferred error, on every call: the evidence has a gap that nothing closes."""
    if interrupted.is_set() and threading.current_thread() is not threading.main_thread():
        raise KeyboardInterrupt
    if any(map(is_disk_full, _errors)):
        raise DiskFull
    if _errors:
        raise WipecheckError(sentence_for(_errors[0]))
