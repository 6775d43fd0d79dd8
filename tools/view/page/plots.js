// The running plots.

import { blank, colour, element, key, line, roundNumber, SIDE_WIDTH as WIDTH } from "./parts.js";

const [HEIGHT, LEFT, TOP, BOTTOM] = [116, 34, 6, 98];
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3, signDisplay: "never" }).format;

function draw(canvas, { unit, x, lines }, tick) {
  const [pen, faint] = [blank(canvas, WIDTH, HEIGHT), colour("faint")];
  Object.assign(pen, { fillStyle: faint, strokeStyle: colour("line"), textAlign: "center" });
  if (!x.length) return pen.fillText("Nothing yet", WIDTH / 2, HEIGHT / 2);
  const most = Math.max(...lines.flatMap((one) => [...one.y].filter(Number.isFinite)), 0) || 1;
  const [first, last, step] = [x[0], x.at(-1), roundNumber(most / 2)];
  const across = (value) => LEFT + ((value - first) / (last - first || 1)) * (WIDTH - LEFT - 3);
  const down = (value) => BOTTOM - (value / most) * (BOTTOM - TOP);
  pen.fillText(unit, (LEFT + WIDTH) / 2, BOTTOM + 11);
  Object.assign(pen, { textAlign: "left" }).fillText(short(first), LEFT, BOTTOM + 11);
  Object.assign(pen, { textAlign: "right" }).fillText(short(last), WIDTH, BOTTOM + 11);
  for (let level = 0; level <= most; level += step) {
    line(pen, LEFT, down(level), WIDTH, down(level));
    pen.fillText(short(level), LEFT - 5, down(level), LEFT - 5);
  }
  pen.strokeStyle = faint;
  if (unit === "tick" && tick >= first) line(pen, across(tick), TOP, across(tick), BOTTOM);
  for (const one of lines) {
    Object.assign(pen, { strokeStyle: one.colour, lineWidth: x.length > 1 ? 1.5 : 5, lineCap: "round" }).beginPath();
    one.y.forEach((value, at) => pen.lineTo(across(x[at]), down(value)));
    pen.lineTo(across(last) + 0.1, down(one.y.at(-1)));
    pen.stroke();
  }
}

/** `tick` is marked on the plots that run over ticks. */
export function showPlots(box, plots, tick) {
  const shown = plots.filter((plot) => plot.lines.length);
  const section = (plot) => {
    const keys = element("div", { className: "keys" }, ...plot.lines.map((one) => key("span", one.name, one.colour)));
    return element("section", {}, element("h2", {}, plot.title), element("canvas"), keys);
  };
  if (!box.children.length) box.append(...shown.map(section)); // a run has the same plots throughout
  box.querySelectorAll("canvas").forEach((canvas, at) => draw(canvas, shown[at], tick));
}
