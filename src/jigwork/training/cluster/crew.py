"""Keeps a number of posts filled with workers that may vanish, and gathers their answers in one queue."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from jigwork.pool.worker import Hire, WorkerError, WorkerLike, close_all, is_loss

NO_LIMIT = float("inf")
"""For calls of our own workers. An environment's calls have their own time-out, within them."""
MOST_LOSSES = 10
"""Workers that a post may lose in a row before any has done its work."""


@dataclass(eq=False)
class Hand:
    """One worker at a post. It has at most one order at a time."""

    post: int
    orders: queue.SimpleQueue[tuple[Any, ...] | None] = field(default_factory=queue.SimpleQueue)

    def order(self, method: str, *args: Any) -> None:
        self.orders.put((method, *args))


class Report(NamedTuple):
    crew: "Crew"
    hand: Hand
    kind: Literal["joined", "answered", "lost"]
    value: Any = None
    """What `greet`, or the order, returned."""


class Reports:
    """The news of any number of crews."""

    def __init__(self) -> None:
        self.queue: queue.SimpleQueue[Report | Exception] = queue.SimpleQueue()

    def take(self, seconds: float = 0) -> Iterator[Report]:
        """All that there are; if none, wait so long for one. Raises what a worker raised."""
        while True:
            try:
                report = self.queue.get(timeout=seconds)
            except queue.Empty:
                return
            if isinstance(report, Exception):
                raise report
            yield report
            seconds = 0


Build = Callable[[int, int], Callable[[], object]]
"""From a post, and a number that no other worker of the crew has had, to the worker's object."""


class Crew:
    """A worker joins once it has answered `greet`. One that is lost is replaced when there is room."""

    def __init__(self, name: str, hire: Hire, build: Build, posts: int, reports: Reports) -> None:
        self.posts = posts
        self._name, self._hire, self._build, self._reports = name, hire, build, reports
        self._numbers = itertools.count()
        self._threads: list[threading.Thread] = []
        self._hired: dict[Hand, WorkerLike] = {}
        self._closed = False
        self._lock = threading.Lock()

    def open(self) -> None:
        """Start to hire, unless that has been done. It does not wait."""
        for post in range(len(self._threads), self.posts):
            self._threads.append(threading.Thread(target=self._keep, args=[post], daemon=True))
            self._threads[-1].start()

    def close(self) -> None:
        with self._lock:
            self._closed, hired = True, dict(self._hired)
        for hand in hired:
            hand.orders.put(None)
        close_all(hired.values())
        for thread in self._threads:
            thread.join()

    def _keep(self, post: int) -> None:
        losses = 0
        try:
            while losses < MOST_LOSSES:
                with self._lock:
                    if self._closed:
                        return
                    hand, build = Hand(post), self._build(post, next(self._numbers))
                    self._hired[hand] = self._hire(self._name, build, NO_LIMIT)
                answers, loss = self._employ(hand)
                losses = 0 if answers else losses + 1
            raise WorkerError(f"{loss}, and so did the {MOST_LOSSES - 1} before it")
        except Exception as error:
            self._reports.queue.put(error)

    def _employ(self, hand: Hand) -> tuple[int, Exception | None]:
        """How many orders the worker answered, and how it was lost."""
        worker, tell, answers = self._hired[hand], self._reports.queue.put, 0
        try:
            tell(Report(self, hand, "joined", worker.call("greet")))
            while order := hand.orders.get():
                tell(Report(self, hand, "answered", worker.call(*order)))
                answers += 1
        except WorkerError as error:
            if not is_loss(worker, error):
                raise
            tell(Report(self, hand, "lost"))
            return answers, error
        finally:
            worker.close()
            with self._lock:
                del self._hired[hand]
        return answers, None
