// Draws a stage and its frames, as picture.py describes them.

import { Camera } from "./camera.js";
import { blank, disc, line, roundNumber, TAU } from "./parts.js";

const LONGEST_GLIDE = 4; // ticks
const CROWD = 1000; // more robots than this are drawn as small as they are

function polygons(points) {
  const path = new Path2D();
  const each = 2 * points.shape.at(-2);
  for (let at = 0; at < points.length; at += 2) {
    path[at % each ? "lineTo" : "moveTo"](points[at], points[at + 1]);
    if ((at + 2) % each === 0) path.closePath();
  }
  return path;
}

function between(before, after, share) {
  if (share === 1 || before?.length !== after.length) return after;
  return Object.assign(
    after.map((value, at) => before[at] + share * (value - before[at])),
    { shape: after.shape },
  );
}

function robotsBetween(before, after, share) {
  const robots = between(before, after, share);
  for (let at = 2; robots !== after && at < robots.length; at += 4) {
    const turn = after[at] - before[at];
    robots[at] = before[at] + share * (turn - TAU * Math.round(turn / TAU));
    robots[at + 1] = after[at + 1];
  }
  return robots;
}

export class Arena {
  hidden = new Set(); // names of layers
  selected = null;
  following = false;

  constructor(canvas, onSelect) {
    this.canvas = canvas;
    this.camera = new Camera(canvas, () => this.redraw(), (x, y) => onSelect(this.robotAt(x, y)));
  }

  set(stage) {
    Object.assign(this, { stage, floor: polygons(stage.floor), walls: polygons(stage.walls) });
    this.redraw();
  }

  /** At `rate` ticks a second, things glide to their new places. */
  show(frame, rate) {
    const ticks = frame.tick - this.frame?.tick;
    const glides = rate && ticks > 0 && ticks <= LONGEST_GLIDE && frame.shot === this.frame.shot;
    this.before = glides ? this.frame : frame;
    Object.assign(this, { frame, arrived: performance.now(), glideMs: glides ? (1000 * ticks) / rate : 0 });
    this.redraw();
  }

  redraw() {
    this.scheduled ||= requestAnimationFrame(() => {
      this.scheduled = 0;
      if (this.stage) this.draw();
    });
  }

  robotAt(x, y) {
    const robots = this.frame?.robots ?? [];
    let [found, nearest] = [null, Math.max(1.5 * this.stage.radius, 14 / this.camera.scale)];
    for (let at = 0; at < robots.length; at += 4) {
      const distance = Math.hypot(robots[at] - x, robots[at + 1] - y);
      if (distance < nearest) [found, nearest] = [at / 4, distance];
    }
    return found;
  }

  draw() {
    const { canvas, camera, frame, before } = this;
    const { palette } = this.stage;
    const share = this.glideMs > 25 ? Math.min((performance.now() - this.arrived) / this.glideMs, 1) : 1;
    const robots = frame && robotsBetween(before.robots, frame.robots, share);
    if (camera.fitted) camera.fit(this.stage.floor);
    if (this.following && this.selected !== null && robots) [camera.x, camera.y] = robots.subarray(4 * this.selected);

    const pen = (this.pen = blank(canvas, canvas.clientWidth, canvas.clientHeight));
    this.pixel = 1 / camera.scale;
    this.region = camera.region;
    pen.save();
    pen.transform(camera.scale, 0, 0, -camera.scale, -this.region[0] * camera.scale, this.region[3] * camera.scale);
    Object.assign(pen, { fillStyle: palette.floor, strokeStyle: palette.wall, lineWidth: 1.5 * this.pixel });
    pen.fill(this.floor);
    pen.stroke(this.floor);
    pen.fillStyle = palette.wall;
    pen.fill(this.walls);
    pen.lineCap = "round";
    frame?.layers.forEach((layer, index) => {
      if (this.hidden.has(layer.name)) return;
      Object.assign(pen, { fillStyle: layer.colour, strokeStyle: layer.colour, globalAlpha: layer.opacity });
      const points = between(before.layers[index]?.points, layer.points, layer.glides ? share : 1);
      this[layer.shape](points, layer.size, layer.colour);
    });
    pen.globalAlpha = 1;
    if (frame) this.robots(robots);
    pen.restore();
    this.ruler();
    if (share < 1) this.redraw();
  }

  inView(x, y, reach) {
    const { region } = this;
    return x + reach > region[0] && y + reach > region[1] && x - reach < region[2] && y - reach < region[3];
  }

  /** A tiny one is a square, which looks the same and is many times quicker to draw. */
  dot(x, y, radius) {
    if (radius < 1.4 * this.pixel) return this.pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
    disc(this.pen, x, y, radius);
    this.pen.fill();
  }

  discs(points, size) {
    const radius = Math.max(size, (points.length > 4 * CROWD ? 0.5 : 1.5) * this.pixel);
    for (let at = 0; at < points.length; at += 2) {
      if (this.inView(points[at], points[at + 1], radius)) this.dot(points[at], points[at + 1], radius);
    }
  }

  glows(points, radius, colour) {
    for (let at = 0; at < points.length; at += 2) {
      const [x, y] = points.subarray(at);
      this.pen.fillStyle = this.pen.createRadialGradient(x, y, 0, x, y, radius);
      ["b0", "48", "14", "00"].forEach((alpha, stop) => this.pen.fillStyle.addColorStop(stop / 3, colour + alpha));
      this.dot(x, y, radius);
    }
  }

  lines(points, width) {
    const { pen } = this;
    const each = 2 * points.shape[1];
    pen.lineWidth = Math.max(width, this.pixel);
    for (let first = 0; first < points.length; first += each) {
      pen.beginPath();
      for (let at = first; at < first + each; at += 2) pen.lineTo(points[at], points[at + 1]);
      pen.stroke();
    }
  }

  robots(robots) {
    const { pen, pixel, stage } = this;
    const radius = Math.max(stage.radius, (robots.length > 4 * CROWD ? 0.9 : 4) * pixel);
    const nose = 0.8 * radius;
    Object.assign(pen, { strokeStyle: stage.palette.outside, lineWidth: Math.max(radius / 5, 1.3 * pixel) });
    for (const egg of [0, 1]) {
      pen.fillStyle = egg ? stage.palette.egg : stage.palette.robot;
      for (let at = 0; at < robots.length; at += 4) {
        const [x, y] = [robots[at], robots[at + 1]];
        if (robots[at + 3] !== egg || !this.inView(x, y, radius)) continue;
        this.dot(x, y, radius);
        if (egg || radius < 2.5 * pixel) continue;
        line(pen, x, y, x + nose * Math.cos(robots[at + 2]), y + nose * Math.sin(robots[at + 2]));
      }
    }
    const ring = (robot, colour, gap) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: 2 * pixel });
      disc(pen, robots[4 * robot], robots[4 * robot + 1], radius + gap * pixel);
      pen.stroke();
    };
    for (const robot of stage.physical) ring(robot, stage.palette.physical, 3);
    if (this.selected !== null && robots.length > 4) ring(this.selected, stage.palette.text, 7);
  }

  ruler() {
    const { pen } = this;
    const [metres, y] = [roundNumber(110 * this.pixel), this.canvas.clientHeight - 12];
    pen.fillStyle = pen.strokeStyle = this.stage.palette.text;
    line(pen, 14, y, 14 + metres / this.pixel, y);
    pen.fillText(`${metres.toLocaleString("en")} m`, 14, y - 10);
  }
}
