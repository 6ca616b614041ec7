"""Gradient descent with JAX, on a GPU if JAX finds one."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from facelatch.arrays import Array
from facelatch_trainer.work import shown

Weights = dict[str, Any]
# Of the weights, a batch of each array of examples, and a random key.
Loss = Callable[[Weights, list[jax.Array], jax.Array], jax.Array]

_BATCH, _LEAST_STEPS = 128, 20


def descend(
    loss: Loss,
    start: Weights,
    examples: Sequence[Array],
    passes: float,
    decay: float,
    doing: str,
    peak_rate: float = 2e-3,
) -> Weights:
    """AdamW, with a rate that rises and then falls to nothing."""
    steps = max(_LEAST_STEPS, round(passes * len(examples[0]) / _BATCH))
    rate = optax.cosine_onecycle_schedule(steps, peak_rate, pct_start=0.05)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=decay))

    # One step a call: within a compiled loop, a processor's convolutions are many times slower.
    @jax.jit
    def step(weights: Weights, moments: Any, arrays: list[jax.Array], number: int) -> Any:
        choosing, varying = jax.random.split(jax.random.key(number))
        chosen = jax.random.randint(choosing, (_BATCH,), 0, len(arrays[0]))
        batch = [array[chosen].astype(jnp.float32) for array in arrays]
        changes, moments = optimiser.update(
            jax.grad(loss)(weights, batch, varying), moments, weights
        )
        return optax.apply_updates(weights, changes), moments

    state, arrays = (start, optimiser.init(start)), jax.device_put(list(examples))
    for number in shown(range(steps), doing):
        state = step(*state, arrays, number)
    learned: Weights = jax.device_get(state[0])
    # Weights that decay to almost nothing would make every product slow.
    return {name: np.where(abs(one) > 1e-12, one, 0) for name, one in learned.items()}


def cross_entropy(log_odds: jax.Array, truth: jax.Array) -> jax.Array:
    losses: jax.Array = optax.sigmoid_binary_cross_entropy(log_odds, truth)
    return losses


def mirrored_by_chance(maps: jax.Array, key: jax.Array) -> jax.Array:
    """Half of the examples (n, channels, rows, columns)."""
    return jnp.where(jax.random.bernoulli(key, shape=(len(maps), 1, 1, 1)), maps[..., ::-1], maps)
