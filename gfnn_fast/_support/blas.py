"""Holding BLAS to one thread while our own threads call it.

Some libraries have a limit for each thread, so each caller sets and restores its own. Others have
one for the whole process, which must hold from the first of overlapping callers to the last. For
OpenBLAS, threadpoolctl lets only the thread that set that limit change it, for as long as that
thread lives. The shared limit is therefore set and lifted by threads that end at once.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_callers: list[int] = []  # The thread of each call in progress.
_shared_limit = ExitStack()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    caller, own_limit = threading.get_ident(), ExitStack()
    try:
        with _lock:
            _callers.append(caller)
            if len(_callers) == 1:
                _on_a_new_thread(_set_shared_limit)
            own_limit.enter_context(_libraries().limit(limits=1))
        yield
    finally:
        with _lock:
            own_limit.close()
            _callers.remove(caller)
            if not _callers:
                _on_a_new_thread(_shared_limit.close)


def single_threaded_openmp() -> AbstractContextManager[object]:
    """OpenMP has a limit for each thread, so this needs none of the care that BLAS does."""
    limit: AbstractContextManager[object] = _openmp().limit(limits=1)
    return limit


@functools.cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _set_shared_limit() -> None:
    _shared_limit.callback(_libraries().limit(limits=1).restore_original_limits)


def _on_a_new_thread(action: Callable[[], None]) -> None:
    thread = threading.Thread(target=action)
    thread.start()
    try:
        thread.join()
    except KeyboardInterrupt:
        thread.join()  # A limit must not be set after the caller has lifted it.
        raise


def _forget_other_threads() -> None:
    """A forked child has only the thread that forked, so no other call will ever end there."""
    _lock.release()
    if _callers:
        _callers[:] = [caller for caller in _callers if caller == threading.get_ident()]
        if not _callers:
            _on_a_new_thread(_shared_limit.close)


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_forget_other_threads
)
