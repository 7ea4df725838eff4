"""Progress that appears only when the work turns out to be long."""

import sys
import threading
import time
from typing import Any, Self

from similarities.runtime.parallel import is_nested

DELAY_SECONDS = 2.0
# Where the output is a file or a pipe, a whole line is written this often instead of a bar.
LINE_SECONDS = 30.0


class Progress:
    """Counts finished work from any thread, within ``with``. A nested call shows nothing."""

    def __init__(self, label: str, total: int, unit: str, enabled: bool = True) -> None:
        self._label, self._total, self._unit = label, total, unit
        self._enabled = enabled and not is_nested()
        self._done = 0
        self._start = self._written = time.monotonic()
        self._lock = threading.Lock()
        self._bar: Any = None

    def advance(self, count: int = 1) -> None:
        with self._lock:
            self._done += count
            if not self._enabled:
                return
            if self._bar is not None:
                self._bar.update(count)
            elif time.monotonic() - self._start > DELAY_SECONDS and self._done < self._total:
                self._show()

    def _show(self) -> None:
        from tqdm import tqdm

        style: dict[str, Any] = {"unit": f" {self._unit}", "unit_scale": self._total > 9999}
        now = time.monotonic()
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            self._bar = tqdm(None, self._label, self._total, False, initial=self._done, **style)
        elif now - self._written > LINE_SECONDS:
            self._written, elapsed = now, now - self._start
            line = tqdm.format_meter(self._done, self._total, elapsed, 0, self._label, **style)
            print(line, file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._enabled = False
            if self._bar is not None:
                self._bar.close()
