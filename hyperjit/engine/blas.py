"""Keep the linear algebra of NumPy and SciPy on one thread during a long call.

After each product, BLAS's threads spin for a while in wait for the next. Our products are small, so
those threads gain nothing, take cores from ours, and overrun the user's `threads`.
"""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def with_serial_blas(function: Callable[P, T]) -> Callable[P, T]:
    """The limit is the whole process's, so only the main thread sets it, and puts it back."""

    @wraps(function)
    def limited(*args: P.args, **options: P.kwargs) -> T:
        if threading.current_thread() is not threading.main_thread():
            return function(*args, **options)
        with _libraries().limit(limits=1):
            return function(*args, **options)

    return limited


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which is found only once loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
