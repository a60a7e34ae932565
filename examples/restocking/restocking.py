"""A task for jigwork: each morning a shop orders crates of fruit, which are slow to come and quick to spoil.

Too few, and sales are lost; too many, and fruit is thrown away. The rule to beat is the trade's own: order up
to a base stock, whose level follows the forecast of demand.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jigwork.core.contracts import RETURN, CompiledEnv, Controller, Metric, Outcome
from jigwork.core.settings import Count, NonNegative, settings
from jigwork.core.spaces import Space, Spaces
from jigwork.learn.space_task import Rule, SpaceTask

SHELF_DAYS, LEAD_DAYS, LARGEST_ORDER, CUSTOMERS = 2, 2, 15, 20
DAYS = LEAD_DAYS + SHELF_DAYS
"""From an order until its fruit has spoiled."""
COVER, SAFETY, ORDER_CAP = (0.78, 0.87, 1.04, 0.51), 3.6, 8
"""The rule's numbers: the best that a search found for the default settings."""


@settings
class RestockingConfig:
    """Restock a shop with fruit."""

    credit: Count = 24
    """The most crates that the supplier lets the shop have, on the shelf and on order together."""
    lost_cost: NonNegative = 2.0
    """Of a crate that a customer wanted, and did not get."""
    waste_cost: NonNegative = 1.0
    """Of a crate that spoils."""


class State(NamedTuple):
    crates: Array
    """By the day they spoil: those on the shelf, oldest first, and then those on order."""
    forecast: Array
    """The mean demand of today and of the next days, in crates."""
    day: Array
    totals: Array
    """The crates lost and wasted so far."""
    key: Array


def draw_forecast(key: Array, days: int) -> Array:
    return jax.random.uniform(key, (days,), minval=1, maxval=10)


@dataclass(frozen=True)
class Shop(CompiledEnv):
    """One shop, in pure JAX. An action is the number of crates to order."""

    config: RestockingConfig
    max_steps = 8 * 7
    spaces = Spaces(
        observation={"crates": Space((DAYS - 1,)), "forecast": Space((DAYS,))},
        action=Space.choice(LARGEST_ORDER + 1),
        mask="allowed",
        rewards=2,
    )

    def reset(self, key: Array) -> State:
        key, weather = jax.random.split(key)
        return State(jnp.full(DAYS - 1, 4.0), draw_forecast(weather, DAYS), jnp.int32(0), jnp.zeros(2), key)

    def observe(self, state: State) -> dict[str, Array]:
        allowed = jnp.arange(LARGEST_ORDER + 1) <= self._room(state)
        return {"crates": state.crates, "forecast": state.forecast, "allowed": allowed}

    def step(self, state: State, action: Array) -> tuple[State, Outcome]:
        key, today, weather = jax.random.split(state.key, 3)
        wanted = jax.random.bernoulli(today, state.forecast[0] / CUSTOMERS, (CUSTOMERS,)).sum()
        shelf, coming = jnp.split(state.crates, [SHELF_DAYS])
        # The oldest fruit is sold first, and what is left of it spoils tonight.
        left = jnp.clip(jnp.cumsum(shelf) - wanted, 0, shelf)
        harm = jnp.stack([jnp.maximum(wanted - shelf.sum(), 0), left[0]])
        # Other libraries' learners may ignore the mask.
        ordered = jnp.minimum(action, self._room(state))
        forecast = jnp.hstack([state.forecast[1:], draw_forecast(weather, 1)])
        after = State(
            jnp.hstack([left[1:], coming, ordered]), forecast, state.day + 1, state.totals + harm, key
        )
        metrics = {"lost": after.totals[0], "wasted": after.totals[1]}
        # The shop goes on after the last day, so that is a truncation, and nothing is a termination.
        return after, Outcome(-harm, jnp.bool(False), after.day >= self.max_steps, metrics)

    def _room(self, state: State) -> Array:
        return jnp.maximum(self.config.credit - state.crates.sum(), 0)


def base_stock(seen: dict[str, Array]) -> Array:
    """Order what brings the crates on the shelf and on order up to the level, within the cap."""
    level = seen["forecast"] @ jnp.array(COVER) + SAFETY
    most = jnp.minimum(ORDER_CAP, seen["allowed"].sum() - 1)
    return jnp.clip(level - seen["crates"].sum(), 0, most).astype(jnp.int32)


class RestockingTask(SpaceTask):
    config_type = RestockingConfig
    metrics = (RETURN, Metric("lost", "crates wanted and not there"), Metric("wasted", "crates that spoiled"))

    def env(self, training: bool = False) -> Shop:
        return Shop(self.config)

    def heuristics(self) -> dict[str, Controller]:
        return {"base_stock": Rule(base_stock)}

    @property
    def reward_weights(self) -> tuple[float, float]:
        return self.config.lost_cost, self.config.waste_cost
