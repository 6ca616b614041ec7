"""A weighted sum of scores, with the weights bred by a genetic algorithm (S part 2)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch_trainer.methods.interface import Fusion

_POPULATION, _GENERATIONS, _ELITE = 40, 60, 2
_MUTATION_RATE, _MUTATION_SIZE = 0.15, 0.3


@dataclass(frozen=True)
class Genetic(Fusion):
    learns: ClassVar[bool] = True

    def learn(self, scores: Array, mates: Array) -> Array:
        def fitness(weights: Array) -> float:
            """Rank-1 with a soft edge, which still tells weights apart when all are right."""
            fused = weights @ scores
            own = fused[np.arange(len(mates)), mates]
            spread = fused.std(axis=1) + 1e-9
            fused[np.arange(len(mates)), mates] = -np.inf
            return float(np.tanh((own - fused.max(axis=1)) / spread / 2).mean())

        return evolve(fitness, scores.shape[1], np.random.default_rng(0))

    def fuse(self, scores: Array, learned: Array) -> Array:
        return np.asarray(learned @ scores)


def evolve(fitness: Callable[[Array], float], length: int, rng: Generator) -> Array:
    """Weights that sum to 1, by tournaments, uniform crossover and mutation."""
    population = rng.dirichlet(np.ones(length), _POPULATION)
    population[0] = 1 / length
    for _ in range(_GENERATIONS):
        ranked = population[np.argsort([-fitness(one.astype(np.float32)) for one in population])]
        mothers, fathers = ranked[rng.integers(_POPULATION, size=(2, 2, _POPULATION)).min(axis=0)]
        population = np.where(rng.random(ranked.shape) < 0.5, mothers, fathers)
        mutated = rng.random(ranked.shape) < _MUTATION_RATE
        population = np.abs(
            population + mutated * rng.normal(0, _MUTATION_SIZE / length, ranked.shape)
        )
        population /= population.sum(axis=1, keepdims=True)
        population[:_ELITE] = ranked[:_ELITE]
    return np.asarray(population[0])
