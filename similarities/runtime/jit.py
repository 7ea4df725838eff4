"""The one way that code is compiled."""

import functools
import sys
import threading
import time
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Every fast-math flag except those that assume there is no NaN or infinity.
REORDER = {"reassoc", "contract", "nsz", "arcp"}
# Compiling is announced once it has taken this long in all.
ANNOUNCE_SECONDS = 2.0
ANNOUNCEMENT = "Compiling code for this machine. This happens once, and may take half a minute."


def jit(small: Callable[..., bool] | None = None, **options: Any) -> Callable[[F], F]:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible.

    ``small`` is given the arguments of a call. If it says yes, the function and its callees run as
    plain Python, and Numba is not even imported. The arguments alone decide, so that a result's
    last bits do not depend on what was compiled before. Other options are Numba's.

    Numba's cache does not notice edits to other files, so keep a function's callees in its file.
    Let a long call return one array, or fill arguments: if Ctrl-C is pending when a function first
    returns a tuple of arrays, Numba drops the interrupt and leaves a null pointer in the tuple.
    """
    return lambda function: cast(Any, Compiled(function, small, options))


class Compiled:
    """A function that becomes a Numba dispatcher when it, or a compiled caller, first needs one."""

    def __init__(
        self, function: Any, small: Callable[..., bool] | None, options: dict[str, Any]
    ) -> None:
        functools.update_wrapper(self, function)
        self._small = small
        self.dispatcher: Any = None
        # Numba reads these two names to inline a callee.
        self.py_func = function
        self.targetoptions = {"nogil": True, "error_model": "numpy", **options}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._small and self._small(*arguments, **keywords):
            with np.errstate(all="ignore"):  # as in compiled code
                return self.plain(*arguments, **keywords)
        try:
            return (self.dispatcher or self._load())(*arguments, **keywords)
        except SystemError as error:
            # Numba runs Python code to return an array, and wraps a Ctrl-C that arrives in it.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if cause is None or isinstance(cause, Exception):
                raise
            raise cause from None

    def _load(self) -> Any:
        """The dispatcher, made once. Numba's own lock cannot deadlock with a compilation."""
        import numba
        from numba.core.compiler_lock import global_compiler_lock

        with global_compiler_lock:
            if self.dispatcher is None:
                _announce_long_compilations()
                try:
                    self.dispatcher = numba.njit(cache=True, **self.targetoptions)(self.py_func)
                except RuntimeError:  # neither the package nor the user's cache is writable
                    self.dispatcher = numba.njit(**self.targetoptions)(self.py_func)
        return self.dispatcher

    @functools.cached_property
    def plain(self) -> Callable[..., Any]:
        """The uncompiled function, calling the uncompiled forms of its callees."""
        function = self.py_func
        scope = {
            name: value.plain
            for name in function.__code__.co_names
            if isinstance(value := function.__globals__.get(name), Compiled)
        }
        code, defaults = function.__code__, function.__defaults__
        return types.FunctionType(
            code, function.__globals__ | scope, None, defaults, function.__closure__
        )

    @property
    def _numba_type_(self) -> Any:
        return self._load()._numba_type_

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)


class Intrinsic:
    """Like ``numba.extending.intrinsic``, but Numba is imported only when a caller is compiled."""

    def __init__(self, definition: Callable[..., Any]) -> None:
        self._definition = definition

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self._definition.__name__} exists only in compiled code.")

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from numba import extending
        from numba.core.registry import cpu_target

        self._intrinsic = extending.intrinsic(self._definition)  # Numba holds it only weakly
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(self._intrinsic)


@functools.cache
def _announce_long_compilations() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        """Numba compiles one function at a time, with its callees nested inside."""

        depth, spent, told = 0, 0.0, False

        def on_start(self, happening: Any) -> None:
            self.depth += 1
            if self.depth == 1:
                self.started = time.monotonic()
                self.timer = threading.Timer(ANNOUNCE_SECONDS - self.spent, self.tell)
                self.timer.daemon = True
                module = str(happening.data["dispatcher"].py_func.__module__)
                if module.partition(".")[0] in ("similarities", "simsvc"):
                    self.timer.start()

        def on_end(self, happening: Any) -> None:
            if self.depth == 1:
                self.timer.cancel()
                self.spent += time.monotonic() - self.started
            self.depth = max(0, self.depth - 1)  # it may have begun before anyone listened

        def tell(self) -> None:
            if not self.told:
                self.told = True
                print(ANNOUNCEMENT, file=sys.stderr, flush=True)

    event.register("numba:compile", Announcer())
