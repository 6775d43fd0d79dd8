"""MONEE's brain: tanh neurons over some senses, the last tick's two outputs and a bias.

Genes are weights, neuron after neuron. A neuron of the first layer has one for each reading, in the order of the
senses, then the two fed-back outputs, then its bias. With a hidden layer the two output neurons come last, each with
a weight for every hidden neuron and then its bias.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hal.exact.maths import tanh
from hal.exact.rules import Array, Value, f32, lanes, rule, zeros
from hal.ports import LEFT, RIGHT, USUAL_NEEDS, Equipment, Layout, input_layout, senses_in
from onboard.brain import BoundBrain, BrainState
from onboard.brains.gaussian import gaussian_genes


class _Net(NamedTuple):
    state: BrainState
    rows: Array
    """Of the inputs that it reads."""
    fan_in: int
    hidden: Array
    as_wheels: bool
    top_speed: f32
    top_swing: f32
    """How much faster than the body the outer wheel goes at the top turn rate, m/s."""


@dataclass(frozen=True)
class Network:
    equipment: Equipment
    senses: Sequence[str] = USUAL_NEEDS
    """Ports, or rows of them, as `Layout.select` takes them."""
    hidden: int = 0
    as_wheels: bool = False
    """Whether the outputs are the left and right wheel, instead of speed and turn rate."""
    sigma: float = 0.1

    memory_size = 2

    @property
    def needs(self) -> frozenset[str]:
        return senses_in(self.senses)

    @cached_property
    def _fan_in(self) -> int:
        return len(input_layout(self.equipment, self.needs).select(self.senses)) + 3

    @property
    def gene_count(self) -> int:
        return self.hidden * self._fan_in + 2 * (self.hidden + 1) if self.hidden else 2 * self._fan_in

    def bind(self, state: BrainState, layout: Layout) -> BoundBrain:
        body = self.equipment.body
        net = _Net(
            state=state,
            rows=np.array(layout.select(self.senses), np.int64),
            fan_in=self._fan_in,
            hidden=zeros(self.hidden, state.genes.shape[1]),
            as_wheels=self.as_wheels,
            top_speed=f32(body.top_speed),
            top_swing=f32(body.top_turn * body.axle / 2),
        )
        return BoundBrain(partial(think, net), *gaussian_genes(state.genes, self.sigma))


@rule
def _two_neurons(net: _Net, a: int, b: int, at: Any) -> tuple[Value, Value]:
    """The sums of the first-layer neurons whose weights start at genes `a` and `b`. Two at once halves the loads."""
    genes, inputs, memory = net.state.genes, net.state.inputs, net.state.memory
    tail = net.fan_in - 3
    sum_a = genes[a + tail, at] * memory[0, at] + genes[a + tail + 1, at] * memory[1, at] + genes[a + tail + 2, at]
    sum_b = genes[b + tail, at] * memory[0, at] + genes[b + tail + 1, at] * memory[1, at] + genes[b + tail + 2, at]
    for weight in range(tail):
        reading = inputs[net.rows[weight], at]
        sum_a += genes[a + weight, at] * reading
        sum_b += genes[b + weight, at] * reading
    return sum_a, sum_b


@rule
def _through_hidden_layer(net: _Net, at: Any) -> tuple[Value, Value]:
    genes, hidden, size = net.state.genes, net.hidden, len(net.hidden)
    for one in range(0, size, 2):
        other = min(one + 1, size - 1)
        hidden[one, at], hidden[other, at] = _two_neurons(net, one * net.fan_in, other * net.fan_in, at)
    for neuron in range(size):
        hidden[neuron, at] = tanh(hidden[neuron, at])
    a = size * net.fan_in
    b = a + size + 1
    sum_a, sum_b = genes[a + size, at], genes[b + size, at]
    for neuron in range(size):
        sum_a += genes[a + neuron, at] * hidden[neuron, at]
        sum_b += genes[b + neuron, at] * hidden[neuron, at]
    return sum_a, sum_b


@rule
def think(net: _Net, first: int, last: int, tick: int) -> None:
    state = net.state
    for at in lanes(first, last):
        sums = _through_hidden_layer(net, at) if len(net.hidden) else _two_neurons(net, 0, net.fan_in, at)
        state.memory[0, at], state.memory[1, at] = sums
    for at in lanes(first, last):  # a short loop, so that the processor can overlap several blocks' long waits
        a, b = tanh(state.memory[0, at]), tanh(state.memory[1, at])
        state.memory[0, at] = a * state.speed_factor[at]
        state.memory[1, at] = b * state.speed_factor[at]
        if net.as_wheels:
            state.outputs[LEFT, at] = a * net.top_speed
            state.outputs[RIGHT, at] = b * net.top_speed
        else:
            state.outputs[LEFT, at] = a * net.top_speed - b * net.top_swing
            state.outputs[RIGHT, at] = a * net.top_speed + b * net.top_swing
