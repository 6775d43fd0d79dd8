"""Random DNA, and the three crossovers. Each gives a child half of its genes from each parent."""

from hal.exact.rng import below, branch, uniform
from hal.exact.rules import Array, f32, rule
from sim.compiler.kernels import compiled

CROSSOVERS = ("halves", "in-place", "random")
_HALVES, _IN_PLACE = 0, 1
_MOTHER, _FATHER, _CUT, _PLACE, _MUTATE, _GENE = range(6)


@compiled
def mutate(dna: Array, genes: int, chance: f32, key: int) -> None:
    """With this chance, draw each gene again from the `genes` that there are."""
    for worm in range(len(dna)):
        whether, what = branch(branch(key, worm), _MUTATE), branch(branch(key, worm), _GENE)
        for place in range(dna.shape[1]):
            if uniform(whether, place) < chance:
                dna[worm, place] = below(what, place, genes)


@rule
def _cross(crossover: int, mother: Array, father: Array, child: Array, key: int) -> None:
    """A gait is a cycle, so a stretch may run over the end of the DNA and on from its start."""
    length = len(child)
    for count in range(length):
        fathers = 2 * count >= length
        parent = father if fathers else mother
        if crossover == _HALVES:
            child[count] = parent[(below(branch(key, _CUT), int(fathers), length) + count) % length]
        elif crossover == _IN_PLACE:
            place = (below(key, _CUT, length) + count) % length
            child[place] = parent[place]
        else:
            child[count] = parent[below(branch(key, _PLACE), count, length)]


@compiled
def breed(crossover: int, parents: Array, children: Array, key: int) -> None:
    """Give each child two different parents, drawn evenly."""
    for child in range(len(children)):
        own = branch(key, child)
        mother = below(own, _MOTHER, len(parents))
        father = (mother + 1 + below(own, _FATHER, len(parents) - 1)) % len(parents)
        _cross(crossover, parents[mother], parents[father], children[child], own)
