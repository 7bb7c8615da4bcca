"""How many requests each caller may still make. It is a token bucket that holds a minute's worth."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

MINUTE = 60.0


class Allowances:
    """Past `most_callers`, the caller who was heard from longest ago is forgotten, and starts afresh."""

    def __init__(self, most_callers: int) -> None:
        self._most_callers = most_callers
        # How much each had spent, and when.
        self._spent: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._spent)

    def take(self, caller: Hashable, *, per_minute: int, now: float) -> float:
        """0 if the request is allowed. Otherwise it costs nothing, and this is the seconds until one would be."""
        with self._lock:
            spent, at = self._spent.pop(caller, (0.0, now))
            spent = max(spent - (now - at) * per_minute / MINUTE, 0.0)
            over = max(spent + 1 - per_minute, 0.0)
            self._spent[caller] = spent if over else spent + 1, now
            if len(self._spent) > self._most_callers:
                self._spent.popitem(last=False)
        return over * MINUTE / per_minute
