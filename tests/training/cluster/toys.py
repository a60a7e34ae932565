"""Environments for the cluster's tests. They keep their records in a folder that all the nodes see."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np

SERIALS = 1 << 16


def note(path, text):
    """Append to a file, and return its length. No two calls get the same."""
    with Path(path).open("ab", buffering=0) as file:
        file.write(text.encode())
        return file.tell()


class Guess(gymnasium.Env):
    """Four times, name the sign that is shown. Random play gets 2. The file `fault` says how to misbehave."""

    observation_space = gymnasium.spaces.Box(-1, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, folder):
        self.folder = Path(folder)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 4
        return self.show(), {}

    def show(self):
        self.side = int(self.np_random.integers(2))
        return np.array([2 * self.side - 1, 0], np.float32)

    def step(self, action):
        reward, self.left = float(action == self.side), self.left - 1
        fault = (self.folder / "fault").read_text() if (self.folder / "fault").exists() else ""
        if fault == "raise":
            raise ValueError("a broken gear")
        if fault == "hang":
            time.sleep(600)
        if fault == "crash":
            os._exit(3)
        return self.show(), np.nan if fault == "nan" else reward, not self.left, False, {}


class SlowGuess(Guess):
    """Its whole reward is slow. Every step has a serial number, which its observation shows."""

    def show(self):
        self.serial = note(self.folder / "serials", ".")
        return super().show() + np.array([0, self.serial / SERIALS], np.float32)

    def step(self, action):
        serial = self.serial
        observation, reward, *flags, _ = super().step(action)
        return observation, 0.0, *flags, {"reward_jobs": [(str(self.folder), serial, reward)]}


def never(content):
    Path(content[0], "asked").touch()
    time.sleep(3600)


def measure(content):
    folder, serial, reward = content
    time.sleep(0.002)
    value = reward + serial / SERIALS / 16
    note(Path(folder, "evaluations"), f"{serial} {value} {os.environ.get('TEST_NODE')}\n")
    return value
