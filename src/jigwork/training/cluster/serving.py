"""An inference server's worker: it chooses the actions of many actors in one call of the policy."""

import queue
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from jigwork.core.blame import describe
from jigwork.pool.line import Address, Exchange
from jigwork.training.cluster.acting import Mind, Weights
from jigwork.training.cluster.blueprint import Blueprint
from jigwork.training.host.actor import Decide, Decision

LINGER_SECONDS = 0.001
"""How long a batch waits for the actors that are not in it yet."""

Request = tuple[list[np.ndarray] | None, dict[str, np.ndarray], np.ndarray]
"""The arguments of a `Decide`."""


def decide_together(decide: Decide, requests: list[Request]) -> list[Decision]:
    """In one call. Its lanes are padded to a power of two, so that few sizes are ever compiled."""
    ends = np.cumsum([len(fresh) for *_, fresh in requests]).tolist()
    padded = np.arange(1 << (ends[-1] - 1).bit_length()) % ends[-1]
    decision = decide(*jax.tree.map(lambda *parts: np.concatenate(parts)[padded], *requests))
    arrays, structure = jax.tree.flatten(decision)
    return [
        jax.tree.unflatten(structure, [array[start:end] for array in arrays])
        for start, end in zip([0, *ends], ends, strict=False)
    ]


class Serving:
    """Actors reach it at the address that it greets with, once it has weights."""

    def __init__(self, blueprint: Blueprint, salt: int) -> None:
        self._mind, self._lock = Mind(blueprint, salt), threading.Lock()
        self._waiting: queue.SimpleQueue[tuple[Request, Future[Any]]] = queue.SimpleQueue()
        self._requests = self._calls = 0
        self._exchange = Exchange(self._answer)
        threading.Thread(target=self._serve, name="jigwork batches", daemon=True).start()

    def greet(self) -> Address:
        return self._exchange.address

    def load(self, weights: Weights) -> float | None:
        """The mean number of requests in a batch since the last `load`, if there were any."""
        with self._lock:
            self._mind.load(weights)
            mean = self._requests / self._calls if self._calls else None
            self._requests = self._calls = 0
        return mean

    def close(self) -> None:
        self._exchange.close()

    def _answer(self, request: Request) -> Decision | str:
        self._waiting.put((request, answer := Future[Any]()))
        return answer.result()

    def _serve(self) -> None:
        while True:
            batch = [self._waiting.get()]
            deadline = time.monotonic() + LINGER_SECONDS
            with suppress(queue.Empty):
                while len(batch) < len(self._exchange.lines):
                    batch.append(self._waiting.get(timeout=max(0, deadline - time.monotonic())))
            # An actor's first request has no mind to join with the others'.
            for is_first in (True, False):
                if alike := [entry for entry in batch if (entry[0][0] is None) == is_first]:
                    self._decide(alike)

    def _decide(self, batch: list[tuple[Request, Future[Any]]]) -> None:
        answers: list[Any]
        try:
            with self._lock:
                answers = decide_together(self._mind.decide, [request for request, _ in batch])
                self._requests, self._calls = self._requests + len(batch), self._calls + 1
        except Exception as error:
            answers = [f"an inference server {describe(error)}"] * len(batch)
        for (_, future), answer in zip(batch, answers, strict=True):
            future.set_result(answer)
