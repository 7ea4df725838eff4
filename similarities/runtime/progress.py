"""A progress bar that appears only when the work turns out to be long."""

import sys
import threading
import time
from typing import Any

DELAY_SECONDS = 2.0


class Progress:
    """Counts pairs, from any thread."""

    def __init__(self, label: str, total: int, enabled: bool) -> None:
        self._label, self._total, self._enabled = label, total, enabled
        self._done = 0
        self._start = time.monotonic()
        self._lock = threading.Lock()
        self._bar: Any = None

    def advance(self, pairs: int) -> None:
        with self._lock:
            self._done += pairs
            if not self._enabled:
                return
            if self._bar is not None:
                self._bar.update(pairs)
            elif time.monotonic() - self._start > DELAY_SECONDS and self._done < self._total:
                from tqdm import tqdm

                watched = sys.stderr.isatty() or "ipykernel" in sys.modules
                self._bar = tqdm(
                    desc=self._label,
                    total=self._total,
                    initial=self._done,
                    unit=" pairs",
                    unit_scale=True,
                    leave=False,
                    mininterval=0.2 if watched else 30,
                    maxinterval=60,
                )

    def close(self) -> None:
        with self._lock:
            self._enabled = False
            if self._bar is not None:
                self._bar.close()
