"""The paper's algorithm: tournaments of four, by dominance over errors and number of states.

The paper does not say how equal ranks are ordered. At random, the search often fails even with one lamp: nothing
dominates a machine of one state, so these take over. Here the one with fewer errors goes first.
"""

from hal.exact.rng import below, branch, uniform
from hal.exact.rules import Array, Value, rule
from onboard.brains.machine import Shape, genes_per_state
from onboard.brains.machine_genes import mutate, randomise
from sim.compiler.kernels import compiled
from tools.studies.tmaze.operators import Breeding, Population, copy, cross, resize

GROUP = 4


@rule
def dominates(errors: Value, states: int, other_errors: Value, other_states: int) -> Value:
    return errors <= other_errors and states <= other_states and (errors < other_errors or states < other_states)


@compiled
def populate(shape: Shape, population: Population, key: int) -> None:
    for who in range(len(population.sizes)):
        population.sizes[who] = 1 + below(branch(key, who), 0, shape.states)
        randomise(shape, population.genes, who, population.sizes[who], branch(branch(key, who), 1))


@compiled
def breed(shape: Shape, rates: Breeding, population: Population, errors: Array, work: Array, key: int) -> None:
    """In each random group of four, two offspring of the best two replace the others, and all four mutate.

    `work` has two rows, with an integer for each machine. Those left over from the groups stay as they are.
    """
    sizes, order, ranks = population.sizes, work[0], work[1]
    for who in range(len(sizes)):
        order[who] = who
        swap = below(branch(key, 0), who, who + 1)
        order[who], order[swap] = order[swap], order[who]
    for first in range(0, len(sizes) - GROUP + 1, GROUP):
        group = order[first : first + GROUP]
        for who in group:
            ranks[who] = 0
            for other in group:
                ranks[who] += dominates(errors[other], sizes[other], errors[who], sizes[who])
        for end in range(1, GROUP):  # equal ranks go by errors, and then by the shuffle
            for place in range(end, 0, -1):
                a, b = group[place - 1], group[place]
                if (ranks[b], errors[b]) < (ranks[a], errors[a]):
                    group[place - 1], group[place] = b, a
        _replace_losers(shape, rates, population, group, branch(key, 1 + first))


@rule
def _replace_losers(shape: Shape, rates: Breeding, population: Population, group: Array, key: int) -> None:
    for winner in range(2):
        copy(population, group[winner], population, group[winner + 2])
        if uniform(key, winner) < rates.resize:
            resize(shape, population, group[winner + 2], 1 + below(key, 2 + winner, shape.states))
    if uniform(key, 4) < rates.crossover:
        shared = min(population.sizes[group[2]], population.sizes[group[3]]) * genes_per_state(shape)
        cross(shape, population, group[2], group[3], 1 + below(key, 5, shared - 1))
    for place in range(GROUP):
        who = group[place]
        mutate(shape, population.genes, who, population.sizes[who], rates.mutations, branch(key, 6 + place))
