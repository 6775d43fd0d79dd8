"""The default algorithm: families that each keep to one size of machine, so small machines cannot crowd out large.

A family is a parent and its mutants, in neighbouring columns. All face the same trials, and a mutant that does no
worse takes the parent's place: the plateaus of these tasks are wide, and only drift crosses them. Now and then a
family starts again in the next size, from a random machine or from the champion of some size, resized. Once some
size makes no errors, half of the restarts aim at one state fewer, which is the only way left to better the front.
"""

from hal.exact.rng import below, branch
from hal.exact.rules import Array, rule
from onboard.brains.machine import NEXT, Shape, row_start
from onboard.brains.machine_genes import mutate, randomise
from sim.compiler.kernels import compiled
from tools.studies.tmaze.operators import Breeding, Population, copy, resize

FAMILY = 5


@compiled
def breed(
    shape: Shape,
    rates: Breeding,
    population: Population,
    errors: Array,
    champions: Population,
    aim: int,
    age: int,
    key: int,
) -> None:
    """Make the population that follows generation `age`. At 0, that is the first. `aim` is a size, or 0."""
    count = len(population.sizes)
    families = max(1, count // FAMILY)
    for family in range(families):
        parent, end = family * count // families, (family + 1) * count // families
        own, clock = branch(key, family), age + family * rates.restart // families  # restarts are spread out
        if age == 0 or clock % rates.restart == 0:
            size = 1 + (family + clock // rates.restart) % shape.states
            if aim > 0 and below(own, 0, 2) == 0:
                size = aim
            _restart(shape, population, parent, size, champions, age > 0, branch(own, 1))
        else:
            best = parent
            for mutant in range(parent + 1, end):
                if errors[mutant] <= errors[best]:
                    best = mutant
            copy(population, best, population, parent)
        for mutant in range(parent + 1, end):
            copy(population, parent, population, mutant)
            mutate(shape, population.genes, mutant, population.sizes[mutant], rates.mutations, branch(own, 2 * mutant))
            _rewire(shape, population, mutant, branch(own, 2 * mutant + 1))


@rule
def _rewire(shape: Shape, population: Population, who: int, key: int) -> None:
    """Send an event to some state and have it stay there. A lamp lasts many ticks, so one change alone seldom helps."""
    size, event = population.sizes[who], below(key, 0, 1 << shape.senses)
    source, target = below(key, 1, size), below(key, 2, size)
    for state in (source, target):
        population.genes[row_start(shape, state, event) + NEXT, who] = target


@rule
def _restart(
    shape: Shape, population: Population, who: int, size: int, champions: Population, may_inherit: bool, key: int
) -> None:
    if may_inherit and below(key, 0, 4) == 0:
        copy(champions, below(key, 1, shape.states), population, who)
        resize(shape, population, who, size)
    else:
        population.sizes[who] = size
        randomise(shape, population.genes, who, size, branch(key, 2))
