"""How one camera is being served, for /diagnostics."""

import time
from collections import deque
from statistics import median

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

WINDOW_S = 5.0
"""Rate, latency and level describe this much of the past. The counts run from the start."""


class Health:
    def __init__(self) -> None:
        self.counts = dict.fromkeys(["received", "processed", "dropped", "bad", "failed"], 0)
        self._recent: deque[tuple[float, float]] = deque(maxlen=1000)  # when finished, and latency
        self._problem = (-float("inf"), DiagnosticStatus.OK, "")
        self._told = (-float("inf"), "")

    def received(self, dropped_older: bool) -> None:
        self.counts["received"] += 1
        self.counts["dropped"] += dropped_older

    def processed(self, arrived: float) -> None:
        self.counts["processed"] += 1
        now = time.monotonic()
        self._recent.append((now, now - arrived))

    def bad(self, cause: str) -> bool:
        """True if this is worth a line in the log: the same cause is told once in each window."""
        return self._note("bad", DiagnosticStatus.WARN, cause)

    def failed(self, cause: str) -> bool:
        return self._note("failed", DiagnosticStatus.ERROR, cause)

    def status(self, name: str, hardware_id: str) -> DiagnosticStatus:
        since = time.monotonic() - WINDOW_S
        recent = [entry for entry in self._recent.copy() if entry[0] > since]
        when, level, message = self._problem
        if when < since:
            level = DiagnosticStatus.OK if recent else DiagnosticStatus.WARN
            message = "ok" if recent else f"no frame processed in the last {WINDOW_S:.0f} s"
        rate = (len(recent) - 1) / (recent[-1][0] - recent[0][0]) if len(recent) > 1 else 0.0
        latency = median(latency for _, latency in recent) if recent else float("nan")
        values = {"rate_hz": f"{rate:.2f}", "latency_ms": f"{latency * 1e3:.1f}", **self.counts}
        return DiagnosticStatus(
            level=level,
            name=name,
            message=message,
            hardware_id=hardware_id,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _note(self, count: str, level: bytes, cause: str) -> bool:
        self.counts[count] += 1
        now = time.monotonic()
        if level >= self._problem[1] or self._problem[0] < now - WINDOW_S:  # a warning never hides an error
            self._problem = (now, level, cause)
        news = cause != self._told[1] or self._told[0] < now - WINDOW_S
        if news:
            self._told = (now, cause)
        return news
