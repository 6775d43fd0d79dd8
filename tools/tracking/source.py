"""Where frames come from: a camera, a stream, a video or a still picture. Only the newest frame is ever kept."""

import itertools
import math
import mimetypes
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from hal.errors import UserError
from hal.exact.rules import Array
from tools.robots.camera_settings import MAX_PIXELS

_SETTLING_FRAMES = 20  # a webcam's first frames are dark, while it finds its exposure
_STILL_FPS = 10.0
_CAMERA_FPS = 30


class CameraFrame(NamedTuple):
    picture: Array
    """Grey."""
    seconds: float
    """When it arrived, by `time.monotonic`."""


class Source:
    def __init__(self, name: str, resolution: Sequence[int]) -> None:
        """`name` is a camera's number or a path. A camera is asked for `resolution`."""
        path, numbered = Path(name), name.isascii() and name.isdecimal() and len(name) < 4
        if not (numbered or path.exists()):
            raise UserError(f"There is no {name}: give a camera's number, such as 0, or a video or a picture.")
        self.name = f"camera {name}" if numbered else name
        self.live = numbered or not path.is_file()
        """Whether frames come when they will, as from a camera or a pipe."""
        self.still = not self.live and (mimetypes.guess_type(name)[0] or "").startswith("image/")
        self._path, self._capture, self._settling = path, cv2.VideoCapture(), 0
        if numbered or path.is_char_device():
            self._open_camera(int(name) if numbered else name, resolution)
        elif not self.still:
            self._capture.open(str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        if self._longer_side() > MAX_PIXELS:
            self._capture.release()
            raise UserError(f"{self.name} is larger than the limit of {MAX_PIXELS:,} pixels a side: scale it down.")
        self.fps = self._capture.get(cv2.CAP_PROP_FPS) if self._capture.get(cv2.CAP_PROP_FPS) > 0 else _STILL_FPS

    def _longer_side(self) -> float:
        """From the header, before any frame takes memory. What has none is refused when it is read."""
        if not self.still:
            return max(self._capture.get(side) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        try:
            with warnings.catch_warnings(action="ignore"), Image.open(self._path) as image:
                return max(image.size)
        except Image.DecompressionBombError:
            return math.inf
        except (OSError, ValueError):
            return 0

    def _open_camera(self, device: int | str, resolution: Sequence[int]) -> None:
        self._capture.open(device)
        self._settling = _SETTLING_FRAMES
        for setting, value in (
            (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),  # USB 2 carries 1080p uncompressed at 5 a second
            (cv2.CAP_PROP_FRAME_WIDTH, resolution[0]),
            (cv2.CAP_PROP_FRAME_HEIGHT, resolution[1]),
            (cv2.CAP_PROP_FPS, _CAMERA_FPS),
            (cv2.CAP_PROP_AUTOFOCUS, 0),  # focusing changes the focal length
        ):
            self._capture.set(setting, value)

    def pictures(self) -> Iterator[Array]:
        """Every one, in grey, as fast as they can be read. There is at least one. Go through them once."""
        try:
            rest = itertools.islice(self._captured(), self._settling, None)
            if (first := self._decoded() if self.still else next(rest, None)) is None:
                advice = "check that it is plugged in, and that no other program has it"
                raise UserError(f"Cannot read {self.name}: {advice if self.live else 'it is no picture or video'}.")
            yield first
            yield from rest
        finally:
            self._capture.release()

    def _decoded(self) -> Array | None:
        content = np.fromfile(self._path, np.uint8)
        return cv2.imdecode(content, cv2.IMREAD_GRAYSCALE) if content.size else None

    def _captured(self) -> Iterator[Array]:
        while (read := self._capture.read())[0]:
            yield cv2.cvtColor(read[1], cv2.COLOR_BGR2GRAY)


class NewestFrame:
    """Reads a source in a thread, so that frames never wait in a queue. A video plays at its own rate."""

    def __init__(self, source: Source) -> None:
        self.ended = False
        self._source, self._news, self._closed = source, threading.Condition(), threading.Event()
        self._frame: CameraFrame | None = None
        self._error: UserError | None = None
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def _read(self) -> None:
        source, previous, due = self._source, np.zeros(0), time.monotonic()
        try:
            for picture in itertools.cycle(source.pictures()) if source.still else source.pictures():
                if self._closed.wait(0 if source.live else due - time.monotonic()):
                    return
                due += 1 / source.fps
                # A sensor's noise makes every real frame differ, so a repeat is an old frame.
                if source.still or not np.array_equal(picture, previous):
                    with self._news:
                        self._frame, previous = CameraFrame(picture, time.monotonic()), picture
                        self._news.notify()
        except UserError as error:
            self._error = error
        finally:
            with self._news:
                self.ended = True
                self._news.notify()

    def take(self, seconds: float) -> CameraFrame | None:
        """A frame that has not been taken before, if there is one within this time."""
        with self._news:
            self._news.wait_for(lambda: self._frame or self.ended, seconds)
            frame, self._frame = self._frame, None
        if self._error:
            raise self._error
        return frame

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)  # a frozen camera never returns from its read
