"""How many commands to hold beyond those that run, so that a quick handler does not idle for each round trip."""
import time

_QUEUE_TIME = 0.01
_DEEPEST = 1024


class Pace:
    def __init__(self, concurrency: int) -> None:
        self.spare = 0
        self.finished = 0
        self._concurrency = concurrency
        self._since = time.monotonic()

    def adjust(self, now: float) -> bool:
        """Whether `spare` has changed. It moves by doubling or halving at least, since each move costs a hello."""
        wanted = min(int(self.finished * _QUEUE_TIME / max(now - self._since, _QUEUE_TIME)), _DEEPEST)
        self.finished, self._since = 0, now
        if 2 * wanted < self._concurrency:
            wanted = 0
        if wanted == self.spare or self.spare / 2 < wanted < self.spare * 2:
            return False
        self.spare = wanted
        return True
