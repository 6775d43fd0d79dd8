"""Genes that are real numbers: standard normal at first, with Gaussian noise added at each birth."""

from functools import partial
from typing import NamedTuple

from hal.exact import rng
from hal.exact.rules import LANES, ONE, Array, Hook, f32, indices, lanes, padded, rule, zeros


class _Noise(NamedTuple):
    genes: Array
    sigma: f32
    drawn: Array
    """(blocks, 2, pairs of genes): scratch for each block of robots, as threads share no block."""


def gaussian_genes(genes: Array, sigma: float) -> tuple[Hook, Hook]:
    """A brain's `conceive` and `mutate`."""
    drawn = zeros(padded(genes.shape[1]) // LANES, 2, padded((len(genes) + 1) // 2))
    return partial(add_gene_noise, _Noise(genes, ONE, drawn)), partial(add_gene_noise, _Noise(genes, f32(sigma), drawn))


@rule
def add_gene_noise(noise: _Noise, robot: int, key: int) -> None:
    genes, drawn = noise.genes, noise.drawn[robot // LANES]
    for at in lanes(0, (len(genes) + 1) // 2):
        drawn[0, at], drawn[1, at] = rng.normal_pair(key, 2 * indices(at))
    for gene in range(len(genes)):
        genes[gene, robot] += noise.sigma * drawn[gene & 1, gene >> 1]
