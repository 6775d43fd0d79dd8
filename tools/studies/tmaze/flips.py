"""How often noise flips a thresholded reading (section 4 of the paper), in theory and with the simulator's noise."""

import numpy as np
import scipy

from hal.exact.rng import normal
from hal.exact.rules import ONE, ZERO, Array, f32
from onboard.schmitt import schmitt
from sim.compiler.kernels import compiled
from sim.tmaze.light import jitter


def uniform_flip(noise: float, rise: float) -> float:
    """The chance that a reading which rises by `rise` a tick seems to fall, under uniform noise of ±`noise`."""
    return max(0.0, 2 * noise - rise) ** 2 / (8 * noise**2)


def gaussian_flip(deviation: float, rise: float) -> float:
    """The same under Gaussian noise: over every first error, the chance that the second is `rise` lower."""

    def density(first: float) -> float:
        return float(np.exp(-first * first / 2) / np.sqrt(2 * np.pi) * scipy.special.ndtr(first - rise / deviation))

    return float(scipy.integrate.quad(density, -np.inf, np.inf)[0])


@compiled
def _fill(errors: Array, gaussian: bool, key: int) -> None:
    for index in range(len(errors)):
        errors[index] = normal(key, index) if gaussian else jitter(key, index, ONE)


def _errors(ticks: int, samples: int, gaussian: bool, key: int) -> Array:
    _fill(errors := np.zeros(ticks * samples, f32), gaussian, key)
    return errors.reshape(ticks, samples)


def simulated_flip(noise: float, rise: float, gaussian: bool, samples: int, key: int) -> float:
    first, second = noise * _errors(2, samples, gaussian, key)
    return float(np.mean(first > rise + second))


def false_flips(noise: float, rise: float, band: float, samples: int, key: int) -> float:
    """How often, on average, a trigger with this `band` falls back while a reading rises through it."""
    reach = noise + band / 2 + rise
    ramp = np.arange(-reach, reach, rise)
    high, falls = np.full(samples, ZERO), 0
    for readings in ramp[:, None] + noise * _errors(len(ramp), samples, False, key):
        before, high = high, schmitt(high, readings, -band / 2, band / 2)
        falls += int(np.sum(high < before))
    return falls / samples
