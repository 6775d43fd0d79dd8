"""The wheels' scales, the axle, the command delay and the motor noise.

The delay comes from the encoders, which are read with the other senses. Going by the tracker would add the camera's own
delay, which a controller never meets. The rest comes from comparing short pieces of the true path with the arcs that
the commands ask for. The marker's place on the robot is fitted too, since nobody sticks it on exactly.
"""

from typing import NamedTuple

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from hal.imperfections import NOISE_PERIOD_S
from tools.fitting.drive import Drive
from tools.fitting.solve import FittedValue, solve, variance_components
from tools.robots.body_file import AXLE_RATIO, LIMITS

_PIECE_S, _SHORT_PIECE_S = 0.8, 0.15
_FEWEST_PIECES = 8
_DELAYS = np.arange(-0.5, LIMITS["delay"][1], 0.02)
_TRACKER_ERROR = np.array([1e-4, 1e-4, 1e-3])  # no tracker is trusted to do better
_LEAST_VARIANCE = 1e-8  # of a heading, rad²
_GOOD_SHARE, _GOOD_DELAY_S, _GOOD_NOISE = 0.02, 0.05, 0.02
_MOST_JITTER_S = 0.03  # beyond it, the wheels' scales are so far out that their error passes for noise
_NO_MOVES = "it hardly moved while the tracker saw it"


class Kinematics(NamedTuple):
    left: float
    right: float
    axle: float
    lag: float
    """From a command to its effect on the tracker's poses."""
    marker_x: float = 0.0
    marker_y: float = 0.0
    marker_turn: float = 0.0
    """The marker's pose in the robot's frame."""

    def path(self, drive: Drive) -> Array:
        """(steps, 3): where the commands take the robot from the origin, along exact arcs."""
        left, right = (drive.travel(self.lag) * (self.left, self.right)).T
        heading = (right - left) / self.axle
        turns = np.diff(heading)
        chords = np.diff(left + right) / 2 * np.sinc(turns / (2 * np.pi)) * np.exp(1j * (heading[:-1] + turns / 2))
        places = np.append(0, np.cumsum(chords))
        return np.column_stack([places.real, places.imag, heading])

    def true_path(self, drive: Drive) -> Array:
        """(steps, 3): the tracker's poses, moved from the marker to the middle of the axle."""
        x, y, heading = (drive.poses - (0, 0, self.marker_turn)).T
        places = x + 1j * y - complex(self.marker_x, self.marker_y) * np.exp(1j * heading)
        return np.column_stack([places.real, places.imag, heading])

    def misfit(self, drive: Drive, starts: Array, ends: Array) -> Array:
        """(pieces, 3): how much further forward, left and round the robot really went."""
        off = moves(self.true_path(drive), starts, ends) - moves(self.path(drive), starts, ends)
        return np.column_stack([off[:, :2], np.angle(np.exp(1j * off[:, 2]))])


class MotionFit(NamedTuple):
    kinematics: Kinematics
    left: FittedValue
    right: FittedValue
    axle: FittedValue
    delay: FittedValue
    noise: FittedValue


def moves(path: Array, starts: Array, ends: Array) -> Array:
    """Each end's pose in the frame of its start."""
    x, y, turn = (path[ends] - path[starts]).T
    places = (x + 1j * y) * np.exp(-1j * path[starts, 2])
    return np.column_stack([places.real, places.imag, turn])


def _pieces(drive: Drive, seconds: float) -> tuple[Array, Array]:
    """The first and last steps of pieces for fitting, one after another, in which the robot was told to move."""
    seen, told = np.flatnonzero(drive.seen & ~drive.held_out), np.cumsum(np.abs(drive.commands).sum(axis=1))
    pieces, start = [], seen[0] if len(seen) else 0
    for end in seen:
        length = drive.times[end] - drive.times[start]
        if drive.stretch[end] != drive.stretch[start] or length > seconds + 1:
            start = end
        elif length >= seconds:
            pieces += [(start, end)] * bool(told[end] > told[start])
            start = end
    starts, ends = np.array(pieces, int).reshape(-1, 2).T
    return starts, ends


def fit_motion(drive: Drive) -> MotionFit:
    body, (starts, ends), delay = drive.body, _pieces(drive, _PIECE_S), _fit_delay(drive)
    if len(starts) < _FEWEST_PIECES:
        scale, nominal = FittedValue(1.0, lacking=_NO_MOVES), Kinematics(1, 1, body.axle, delay.value)
        return MotionFit(
            kinematics=nominal,
            left=scale,
            right=scale,
            axle=scale._replace(value=body.axle),
            delay=delay,
            noise=scale._replace(value=0.0),
        )

    def misfit(values: Array) -> Array:
        return Kinematics(*values).misfit(drive, starts, ends)

    lag = min(_DELAYS, key=lambda lag: np.abs(misfit(np.array([1, 1, body.axle, lag])) * (1, 1, body.axle)).sum())
    guess, leeway = (
        np.array(Kinematics(1, 1, body.axle, lag)),
        np.array([0.3, 0.3, 0.3 * body.axle, 0.3, 0.01, 0.01, 0.2]),
    )
    values, errors = solve(misfit, guess, leeway, _TRACKER_ERROR)
    shares, travel = values[:3] / guess[:3], drive.travel(lag)
    unexplained = np.median(np.hypot(*misfit(values).T[:2])) / np.median(
        np.abs(travel[ends] - travel[starts]).max(axis=1)
    )
    plausible = (shares > 1 / AXLE_RATIO) & (shares < AXLE_RATIO)
    if not plausible.all() or unexplained > 0.5 or abs(Kinematics(*values).marker_turn) > 0.5:
        raise UserError(
            f"The tracker's poses do not follow the commands of a {body.name}: check that the marker is this robot's, "
            "that its arrow faces forward, that poses are in metres, and that the robot was free."
        )
    if (poor := errors[:3] > _GOOD_SHARE * guess[:3]).any():
        leeway[:3][poor] = 0
        values = solve(misfit, guess, leeway, _TRACKER_ERROR)[0]
    wanted = ["it needs more driving, both straight and turning"] * 2 + [
        "it needs more turning, and some straight runs"
    ]
    left, right, axle = (FittedValue(values[at], errors[at], wanted[at] * bool(poor[at])) for at in range(3))
    kinematics = Kinematics(*values)
    return MotionFit(
        kinematics=kinematics, left=left, right=right, axle=axle, delay=delay, noise=_fit_noise(drive, kinematics)
    )


def _fit_delay(drive: Drive) -> FittedValue:
    """From the steps soon after a change of speed, since no others say anything of it."""
    starts = np.flatnonzero((np.diff(drive.stretch) == 0) & ~drive.held_out[:-1])
    counted = (drive.counted[starts + 1] - drive.counted[starts]).ravel()

    def told(delay: float) -> Array:
        return np.diff(drive.travel(delay), axis=0)[starts].ravel()

    guess = min(_DELAYS, key=lambda delay: np.abs(counted - told(delay)).sum())
    telling = np.abs(told(guess - _GOOD_DELAY_S) - told(guess + _GOOD_DELAY_S)) > 0.01 * drive.body.top_speed
    poor = FittedValue(0.0, lacking="it needs more sudden changes of speed")
    if telling.sum() < _FEWEST_PIECES:
        return poor
    (delay, _), (error, _) = solve(
        lambda values: (counted - values[1] * told(values[0]))[telling],
        np.array([guess, 1]),
        np.array([0.3, 0.3]),
        1e-4,
    )
    return FittedValue(float(np.clip(delay, *LIMITS["delay"])), error) if error < _GOOD_DELAY_S else poor


def _heading_errors(drive: Drive, kinematics: Kinematics, seconds: float) -> tuple[Array, Array]:
    """Each piece's squared error, and (pieces, 4) what one unit of variance in each of its causes would add to that.

    The causes are the motors' speeds, the tracker's headings, the times of its poses and the times of the commands.
    """
    starts, ends = _pieces(drive, seconds)
    periods = np.diff(drive.times)
    speeds = np.diff(drive.travel(kinematics.lag), axis=0) * (kinematics.left, kinematics.right) / periods[:, None]
    motors = np.append(0, np.cumsum((speeds**2).sum(axis=1) * NOISE_PERIOD_S * periods)) / kinematics.axle**2
    rates = np.pad(np.diff(speeds)[:, 0] / kinematics.axle, 2, "edge")
    around = np.lib.stride_tricks.sliding_window_view(rates, 4)  # of each step, since uneven timing blurs which it is
    turning, changes = (around**2).max(axis=1), np.append(0, np.cumsum(np.ptp(around, axis=1) ** 2))
    causes = [
        motors[ends] - motors[starts],
        np.ones(len(starts)),
        turning[starts] + turning[ends],
        changes[ends + 1] - changes[starts],
    ]
    return kinematics.misfit(drive, starts, ends)[:, 2] ** 2, np.column_stack(causes)


def _fit_noise(drive: Drive, kinematics: Kinematics) -> FittedValue:
    """The motors' share of the heading's variance.

    Their noise adds up along a piece, and the tracker's does not. Uneven timing, as on a busy computer, shows only
    while the robot turns or changes its turn, and motor noise on a straight run too.
    """
    pieces = [_heading_errors(drive, kinematics, seconds) for seconds in (_PIECE_S, _SHORT_PIECE_S)]
    long, short = (causes[:, 0].mean() for _, causes in pieces)
    if long < 1.5 * short:
        return FittedValue(0.0, lacking="it needs more poses a second")
    squares, causes = map(np.concatenate, zip(*pieces, strict=True))
    (squared, _, *timing), (doubt, *_) = variance_components(squares, causes, _LEAST_VARIANCE)
    if (jitter := np.sqrt(sum(timing))) > _MOST_JITTER_S:
        return FittedValue(0.0, lacking=f"its timing varies by {jitter:.2f} s, so it needs a less busy computer")
    noise, error = np.sqrt(squared), np.sqrt(squared + doubt) - np.sqrt(squared)
    if error > max(_GOOD_NOISE, noise / 2):
        return FittedValue(0.0, error, "it needs more straight runs, or a steadier tracker")
    return FittedValue(min(noise, LIMITS["motor_noise"][1]), error)
