"""Holds the numerical libraries to one thread, as the workers already fill the cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_inside = 0
_blas_limit = ExitStack()


@cache
def _libraries(kind: str) -> Any:
    import sklearn  # noqa: F401  Loads SciPy's BLAS and OpenMP, which cannot be limited before that.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=kind)


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one limit for the process, so the first thread in sets it and the last one out restores it."""
    global _inside
    blas = _libraries("blas")
    with _lock:
        if not _inside:
            _blas_limit.enter_context(blas.limit(limits=1))
        _inside += 1
    try:
        with _libraries("openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _inside -= 1
            if not _inside:
                _blas_limit.close()
