"""A rendered overhead camera: perspective, distortion, blur, uneven light and noise.

Its geometry is written out here, and shares nothing with the tracker's.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import tomli_w

from tools.core.files import write_json
from tools.robots.fleet import load_lab
from tools.tracking.lens import Lens, lens_path

BLACK, WHITE, FLOOR, ROBOT = 30, 225, 160, 70
_SAMPLES = 3  # along each side of a pixel


def turned(x, y, z):
    """By so many degrees about each axis."""
    return cv2.Rodrigues(np.radians([x, y, z]))[0]


@dataclass
class Camera:
    floor: tuple = (3.0, 2.0)
    size: tuple = (1920, 1080)
    focal: float = 1080
    position: tuple = (1.4, 0.55, 2.5)
    tilt: tuple = (9, -2, 1)
    k1: float = 0.0
    k2: float = 0.0
    blur: float = 0.8
    noise: float = 3.0
    dictionary: str = "4X4_100"
    marker_height: float = 0.05
    side: float = 0.045

    def __post_init__(self):
        width, depth = self.floor
        self.anchors = {90: (0.0, 0.0), 91: (width, 0.0), 92: (width, depth), 93: (0.0, depth)}
        self.centre, self._random = (np.array(self.size) - 1) / 2, np.random.default_rng(0)

    @property
    def axes(self):
        """The picture's right, its down and the line of sight, as columns."""
        return turned(*self.tilt) @ np.diag([1.0, -1, -1])

    def _bent(self, points):
        squared = (points**2).sum(axis=-1, keepdims=True)
        return 1 + self.k1 * squared + self.k2 * squared**2

    def _pixels(self, points):
        seen = (points - self.position) @ self.axes
        flat = seen[:, :2] / seen[:, 2:]
        return flat * self._bent(flat) * self.focal + self.centre

    def _rays(self, pixels):
        flat = bent = (pixels - self.centre) / self.focal
        for _ in range(12 if self.k1 else 0):
            flat = bent / self._bent(flat)
        return np.dstack([flat, np.ones(flat.shape[:2])]) @ self.axes.T

    def paint(self, picture, cells, middle, axes, cell):
        """A flat grid of greys. The columns of `axes` point to its right, to its top and out of it."""
        half = np.array(cells.shape[::-1]) * cell / 2
        outline = self._pixels(middle + (np.mgrid[-1:2, -1:2].reshape(2, -1).T * half) @ axes[:, :2].T)
        low, high = (np.clip(edge, 0, self.size).astype(int) for edge in (outline.min(0) - 3, outline.max(0) + 4))
        if (high <= low).any():
            return
        along = [(np.arange(a * _SAMPLES, b * _SAMPLES) + 0.5) / _SAMPLES - 0.5 for a, b in zip(low, high, strict=True)]
        rays, eye = self._rays(np.dstack(np.meshgrid(*along))) @ axes, (np.array(self.position) - middle) @ axes
        hit = eye[:2] - rays[..., :2] * eye[2] / rays[..., 2:]
        column, row = np.floor((hit * (1, -1) + half) / cell).astype(int).transpose(2, 0, 1)
        inside, patch = (np.abs(hit) < half).all(axis=-1), picture[low[1] : high[1], low[0] : high[0]]
        fine = patch.repeat(_SAMPLES, 0).repeat(_SAMPLES, 1)
        fine[inside] = cells[row[inside], column[inside]]
        patch[:] = cv2.resize(fine, patch.shape[::-1], interpolation=cv2.INTER_AREA)

    def _marker(self, picture, number, x, y, heading, height, side):
        dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{self.dictionary}"))
        bits = dictionary.generateImageMarker(number, dictionary.markerSize + 2)
        cells, axes = (
            np.pad(np.where(bits, WHITE, BLACK), 1, constant_values=WHITE),
            turned(0, 0, math.degrees(heading) - 90),
        )
        if height:
            self.paint(picture, np.array([[ROBOT]]), np.array([x, y, height / 2]), axes, 1.55 * side)
        self.paint(picture, cells, np.array([x, y, height]), axes, side / len(bits))

    def scene(self, robots, without=()):
        """Before the light and the sensor. `robots` has (id, pose), or (id, pose, marker height)."""
        picture = np.full(self.size[::-1], FLOOR, np.float32)
        for number, (x, y) in self.anchors.items():
            if number not in without:
                self._marker(picture, number, x, y, number, 0, 1.75 * self.side)  # each at some angle
        return self.with_robots(picture, robots)

    def with_robots(self, picture, robots):
        for number, pose, *height in robots:
            self._marker(picture, number, *pose, *(height or [self.marker_height]), self.side)
        return picture

    @cached_property
    def _light(self):
        """Half as bright on the left, with a shadow across it."""
        x, y = np.meshgrid(*(np.linspace(0, 1, count, dtype=np.float32) for count in self.size))
        return (0.55 + 0.5 * x) * (1 - 0.35 * np.exp(-(((y - 0.3 - 0.3 * x) / 0.06) ** 2)))

    def expose(self, scene):
        lit = cv2.GaussianBlur(scene, (0, 0), self.blur) * self._light
        return (lit + self.noise * self._random.standard_normal(lit.shape, np.float32)).clip(0, 255).astype(np.uint8)

    def picture(self, robots=(), without=()):
        return self.expose(self.scene(robots, without))

    def chessboards(self, tilt=25):
        """Twelve pictures of the board, held up across the view."""
        squares = np.pad(np.where(np.indices((7, 10)).sum(axis=0) % 2, WHITE, BLACK), 1, constant_values=WHITE)
        for index, (x, y) in enumerate(np.mgrid[0.17:0.83:4j, 0.23:0.77:3j].reshape(2, -1).T):
            picture, ray = np.full(self.size[::-1], FLOOR, np.float32), self._rays(np.array([[(x, y)]]) * self.size)
            axes = turned(*self.tilt) @ turned(tilt * math.cos(2 * index), tilt * math.sin(2 * index), 0)
            self.paint(
                picture, squares, self.position + 0.85 * self.focal / self.size[0] * ray[0, 0] / 0.56, axes, 0.022
            )
            yield self.expose(picture)

    def crowd(self, count, seed=0):
        """Robots all over the floor, out to its edges, facing every way."""
        random = np.random.default_rng(seed)
        cells = np.mgrid[0.07:0.93:8j, 0.1:0.9:5j].reshape(2, -1).T
        places = (random.permutation(cells)[:count] + random.uniform(-0.02, 0.02, (count, 2))) * self.floor
        return [(number, (x, y, random.uniform(-math.pi, math.pi))) for number, (x, y) in enumerate(places.tolist())]

    def lab(self, folder, robots=(), lens=False, more=None, **changes):
        """Writes `lab.toml`. With `lens`, the true one is put beside it."""
        camera = {
            "anchors": {str(number): list(place) for number, place in self.anchors.items()},
            "marker_height": self.marker_height,
            "height": self.position[2],
        }
        camera = {key: value for key, value in (camera | changes).items() if value is not None}
        listed = robots or [{"name": "red", "uri": "sim://epuck2", "tracker": 0}]
        (path := folder / "lab.toml").write_text(tomli_w.dumps({"camera": camera, "robot": listed, **(more or {})}))
        if lens:
            focal, distortion = [float(self.focal)] * 2, [self.k1, self.k2, 0.0, 0.0, 0.0]
            true = Lens(
                resolution=list(self.size), focal_length=focal, centre=self.centre.tolist(), distortion=distortion
            )
            write_json(lens_path(path), true.model_dump())
        return load_lab(path)


def small(**changes):
    """A quarter of the floor at the same scale, which is four times as quick."""
    return Camera(**{"floor": (1.4, 0.9), "size": (960, 540), "focal": 620, "position": (0.65, 0.25, 1.4)} | changes)


def errors(poses, robots):
    """The worst, in millimetres and degrees. Every robot must have a pose."""
    off = np.array([np.subtract(poses[str(number)], pose) for number, pose, *_ in robots])
    return 1000 * np.hypot(off[:, 0], off[:, 1]).max(), np.degrees(np.abs(np.angle(np.exp(1j * off[:, 2])))).max()


def write_video(path, pictures, fps=30):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, pictures[0].shape[::-1])
    for picture in pictures:
        writer.write(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))
    writer.release()


def stream_header(size):
    """Of a YUV4MPEG stream. Through a named pipe, it reaches the tracker frame by frame as a camera's would."""
    return b"YUV4MPEG2 W%d H%d F30:1 Ip A1:1 Cmono XCOLORRANGE=FULL\n" % size


def stream_frame(picture):
    return b"FRAME\n" + picture.tobytes()
