"""The world's rules applied the slow and obvious way: every robot against everything, with no grid and no list."""

from itertools import combinations, product

import numpy as np

from hal.exact import rng
from hal.infrared import NOTHING
from sim.compiler import native
from sim.nearby import Near, Patch
from sim.physics.move import mover
from sim.scene import new_scene
from sim.senses import rays
from sim.senses.ray_noise import noisy
from sim.space.arena import crosses, gap_squared, to_frame
from sim.space.grid import new_pairs
from sim.tasks import pucks
from swarm_comm.medium import in_range, is_between, is_lost


def _read(cast):
    return np.where(*cast, NOTHING)


class Reference:
    def __init__(self, world):
        """Starts from the state that `world` is in at tick 0."""
        self.scene = scene = new_scene(world.setup, 1)
        self.robots, self.pucks, self.count, self.tick = scene.robots, scene.pucks, world.count, 0
        self.seed, self.farthest, saved = world.setup.seed, world.setup.farthest_puck, world.save()
        for name in ("x", "y", "cos", "sin"):
            getattr(self.robots, name)[: self.count] = saved[name]
        for name in ("x", "y", "moves"):
            getattr(self.pucks, name)[:] = getattr(world.scene.pucks, name)
        self.past = [(saved["x"], saved["y"])] * (scene.radio.medium.delay + 1)

    def touching(self, x, y, radius):
        gaps = (x - self.robots.x[: self.count]) ** 2 + (y - self.robots.y[: self.count]) ** 2
        reach = self.robots.radius + radius
        return sorted((gap, robot) for robot, gap in enumerate(gaps) if gap < reach * reach)

    def observe(self):
        sight, robots, tasks = self.scene.sight, self.robots, self.pucks.task
        places = list(zip(self.pucks.x, self.pucks.y, self.pucks.radius[: len(tasks)], strict=False))
        touching = [[robot for _, robot in self.touching(*place)] for place in places]
        self.taken = [puck for puck, robots in enumerate(touching) if robots]
        self.earned, fan = np.zeros_like(self.pucks.earned), sight.fan.T
        for puck in self.taken:
            self.earned[tasks[puck], touching[puck][0]] += 1
        sight.ranges[:] = NOTHING
        for robot in range(self.count):
            x, y, cos, sin = robots.x[robot], robots.y[robot], robots.cos[robot], robots.sin[robot]
            obstacles = []
            for box in self.scene.walls.boxes:
                pose = *to_frame(x - box[0], y - box[1], *box[2:4]), *to_frame(cos, sin, *box[2:4])
                obstacles.append(_read(rays.to_wall(fan, sight, box, pose)))
            for other in set(range(self.count)) - {robot}:
                there = to_frame(robots.x[other] - x, robots.y[other] - y, cos, sin)
                obstacles.append(_read(rays.to_disc(fan, sight, *there, robots.radius)))
            sight.ranges[0, :, robot] = nearest = np.min(obstacles, axis=0)
            seen, pick = np.full_like(sight.ranges[1:, :, 0], np.nan), np.fmax if self.farthest else np.fmin
            for puck, (puck_x, puck_y, radius) in enumerate(places):
                if robot not in touching[puck]:
                    reading = _read(rays.to_disc(fan, sight, *to_frame(puck_x - x, puck_y - y, cos, sin), radius))
                    seen[tasks[puck]] = pick(seen[tasks[puck]], np.where(reading < nearest, reading, np.nan))
            sight.ranges[1:, :, robot] = np.where(np.isnan(seen), NOTHING, seen)
        for channel, ray, robot in np.argwhere(sight.ranges < 1).tolist():
            key = rng.branch(rng.stream(self.seed, robot, rng.SENSOR_NOISE), self.tick)
            sight.ranges[channel, ray, robot] = noisy(sight, channel, sight.ranges[channel, ray, robot], key, ray)[0]
        self.senders = [[s for s in range(self.count) if s != r and self.hears(r, s)] for r in range(self.count)]

    def hears(self, receiver, sender):
        medium, (x, y) = self.scene.radio.medium, self.past[0]
        dx, dy = x[receiver] - x[sender], y[receiver] - y[sender]
        if not in_range(medium, dx, dy) or is_lost(medium, self.seed, sender, receiver, self.tick):
            return False
        others = x[: self.count] - x[receiver], y[: self.count] - y[receiver]
        if medium.bodies_block and is_between(self.robots.radius, *others, -dx, -dy).any():
            return False
        return not (
            medium.walls_block and any(crosses(box, x[sender], y[sender], dx, dy) for box in self.scene.walls.boxes)
        )

    def act(self, wheels):
        scene, robots, everyone = self.scene, self.robots, range(self.count)
        for puck in self.taken:
            self.place(puck)
        robots.wheels[:] = wheels
        boxes, draws = scene.walls.boxes, np.random.default_rng(self.tick)

        def shuffled(pairs):
            table = draws.permutation(np.array(list(pairs), int).reshape(-1, 2)).T[::-1]
            (close := new_pairs(table.shape[1])).items[:, : table.shape[1]], close.size[0] = table, table.shape[1]
            return Near(close, close)

        others, walls = shuffled(combinations(everyone, 2)), shuffled(product(everyone, range(len(boxes))))
        patch = Patch(first=0, last=self.count, robots=others, pucks=others, walls=walls, boxes=boxes)
        move = mover(robots, scene.motion, boxes, [patch], scene.team, 0)
        native(move.func, *move.args)(self.tick)
        self.past = [*self.past[1:], (robots.x.copy(), robots.y.copy())]
        self.tick += 1

    def place(self, puck):
        task, key = (
            self.pucks.task[puck],
            rng.branch(rng.stream(self.seed, puck, rng.PUCK), self.pucks.moves[puck]),
        )
        radius = self.pucks.radius[puck]
        self.pucks.moves[puck] += 1
        crowded = 0
        for attempt in range(pucks.TRIES):
            x, y = pucks.draw_place(self.pucks, task, key, attempt)
            if (gap_squared(self.scene.walls.boxes.T, x, y) >= radius * radius).all():
                self.pucks.x[puck], self.pucks.y[puck] = x, y
                crowded += 1
                if crowded == pucks.CROWDED_TRIES or not self.touching(x, y, radius):
                    return
