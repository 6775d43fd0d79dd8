"""Functions built from + − × ÷ alone, so that every mode and every processor gives the same bits."""

from hal.exact.rules import HALF, ONE, TWO, ZERO, Value, choose, f32, floor, greater, lesser, rule

PI = f32(3.14159265358979)
_LN2 = f32(0.693147180559945)
_ROOT2 = f32(1.4142135623731)


@rule
def clamp(x: Value, low: Value, high: Value) -> Value:
    """`x` held between `low` and `high`; `low` for NaN."""
    return lesser(greater(x, low), high)


@rule
def nearest_whole(x: Value) -> Value:
    """`x` rounded, with halves away from zero, so that a mirrored robot rounds to the mirrored value."""
    size = floor(abs(x) + HALF)
    return choose(x < ZERO, ZERO - size, size)


@rule
def tanh(x: Value) -> Value:
    """Lambert's continued fraction, within 1e-4 and never outside ±1."""
    x = clamp(x, f32(-5), f32(5))
    xx = x * x
    above = x * (f32(135135) + xx * (f32(17325) + xx * (f32(378) + xx)))
    below = f32(135135) + xx * (f32(62370) + xx * (f32(3150) + xx * f32(28)))
    return clamp(above / below, -ONE, ONE)


@rule
def cos_sin(angle: Value) -> tuple[Value, Value]:
    """Cosine and sine within 1e-6, for an angle of at most π/2 either way."""
    aa = angle * angle
    cos = f32(1 / 720) - aa * (f32(1 / 40320) - aa * f32(1 / 3628800))
    cos = ONE - aa * (HALF - aa * (f32(1 / 24) - aa * cos))
    sin = f32(1 / 5040) - aa * (f32(1 / 362880) - aa * f32(1 / 39916800))
    sin = ONE - aa * (f32(1 / 6) - aa * (f32(1 / 120) - aa * sin))
    return cos, angle * sin


@rule
def rotate(x: Value, y: Value, cos: Value, sin: Value) -> tuple[Value, Value]:
    """A unit vector turned anticlockwise, and pulled back to unit length so that rounding cannot build up."""
    x, y = x * cos - y * sin, x * sin + y * cos
    scale = f32(1.5) - HALF * (x * x + y * y)
    return x * scale, y * scale


@rule
def log_of_fraction(x: Value) -> Value:
    """Natural logarithm of a number from 2**-31 to 1, within 2e-6."""
    doublings = ZERO
    for power, scale in ((f32(16), f32(2**16)), (f32(8), f32(2**8)), (f32(4), f32(16)), (TWO, f32(4)), (ONE, TWO)):
        scaled = x * scale
        fits = scaled < _ROOT2
        x = choose(fits, scaled, x)
        doublings = doublings + choose(fits, power, ZERO)
    z = (x - ONE) / (x + ONE)
    zz = z * z
    return TWO * z * (ONE + zz * (f32(1 / 3) + zz * (f32(1 / 5) + zz * f32(1 / 7)))) - doublings * _LN2


@rule
def exp_of_negative(x: Value) -> Value:
    """e to the power of a number that is at most 0, within 1e-5."""
    x = greater(x, f32(-32)) * f32(1 / 32)
    power = f32(1 / 24) + x * (f32(1 / 120) + x * f32(1 / 720))
    power = ONE + x * (ONE + x * (HALF + x * (f32(1 / 6) + x * power)))
    for _ in range(5):
        power = power * power
    return power
