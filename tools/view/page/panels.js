// What there is to say of the selected robot. A panel's element is kept from frame to frame, and so is its scrolling.

import { blank, colour, disc, element, line, SIDE_WIDTH as WIDTH, TAU } from "./parts.js";

export function table(rows, className, rowClass = () => "") {
  const row = (cells, index) => element("tr", { className: rowClass(index) }, ...cells.map((c) => element("td", {}, c)));
  return element("table", { className }, ...rows.map(row));
}

const signed = () => [colour("robot"), "#fb9f3c"];
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);

function bars(canvas, values) {
  const [pen, most, each, hues] = [blank(canvas, WIDTH, 60), largest(values), WIDTH / values.length, signed()];
  values.forEach((value, at) => {
    pen.fillStyle = hues[+(value < 0)];
    pen.fillRect(at * each, 30, Math.min(0.8 * each, 20), (-28 * value) / most || 1);
  });
  Object.assign(pen, { fillStyle: colour("text"), textAlign: "right" });
  pen.fillText(`±${most.toPrecision(3)}`, WIDTH, 54);
}

/** Blue is positive and orange negative. */
function network(canvas, { groups, inputs, weights, outputs, names }) {
  const height = 210;
  const [pen, hues, text] = [blank(canvas, WIDTH, height), signed(), colour("text")];
  const column = (count, x) => Array.from({ length: count }, (_, at) => [x, ((at + 0.5) * height) / count]);
  const columns = [inputs.length, ...weights.map((layer) => layer.shape[0])].map((count, at) =>
    column(count, 82 + (at * 150) / weights.length),
  );
  weights.forEach((layer, depth) => {
    const [most, fanIn] = [largest(layer), layer.shape[1]];
    layer.forEach((weight, at) => {
      const strength = Math.abs(weight) / most;
      if (layer.length > 500 && strength < 0.5) return;
      Object.assign(pen, { strokeStyle: hues[+(weight < 0)], globalAlpha: 0.1 + 0.7 * strength, lineWidth: 0.4 + strength });
      line(pen, ...columns[depth][at % fanIn], ...columns[depth + 1][Math.floor(at / fanIn)]);
    });
  });
  const neuron = ([x, y], radius, hue, activity) => {
    disc(pen, x, y, radius);
    Object.assign(pen, { fillStyle: colour("floor"), globalAlpha: 1 }).fill();
    Object.assign(pen, { fillStyle: hue, globalAlpha: 0.2 + 0.8 * Math.abs(activity) }).fill();
    pen.globalAlpha = 1;
  };
  let input = 0;
  pen.textAlign = "right";
  for (const [name, count, hue] of groups) {
    const places = columns[0].slice(input, input + count);
    for (const place of places) neuron(place, 3.2, hue, inputs[input++]);
    pen.fillText(name, 73, Math.min((places[0][1] + places.at(-1)[1]) / 2, height - 5), 73);
  }
  for (const place of columns.slice(1, -1).flat()) neuron(place, 4, text, 0.5);
  pen.textAlign = "left";
  columns.at(-1).forEach(([x, y], at) => {
    neuron([x, y], 9, hues[+(outputs[at] < 0)], outputs[at]);
    pen.fillStyle = text;
    pen.fillText(names[at], x + 15, y - 7);
    pen.fillText(outputs[at].toFixed(2), x + 15, y + 7);
  });
}

/** Only the arrows that leave the present state are labelled. */
function machine(canvas, { states, now, arrows }) {
  const height = states.length > 2 ? 210 : 100;
  const [pen, radius] = [blank(canvas, WIDTH, height), Math.min(17, 200 / states.length)];
  const places = states.map((_, at) => {
    const [angle, out] = [(TAU * at) / states.length, +(states.length > 1)];
    return [WIDTH / 2 - out * 115 * Math.cos(angle), height / 2 - (height / 2 - 20) * Math.sin(angle)];
  });
  pen.textAlign = "center";
  for (const [from, to, label] of arrows.toSorted((a, b) => (a[0] === now) - (b[0] === now))) {
    const [[x1, y1], [x2, y2]] = [places[from], places[to]];
    const [length, angle] = [Math.hypot(x2 - x1, y2 - y1), Math.atan2(y2 - y1, x2 - x1)];
    const tip = length - radius;
    pen.fillStyle = pen.strokeStyle = colour(from === now ? "radio" : "wall");
    pen.save();
    pen.translate(x1, y1);
    pen.rotate(angle);
    pen.stroke(new Path2D(`M${radius},-6 Q${length / 2},-26 ${tip},-6`));
    pen.fill(new Path2D(`M${tip},-6 l-8,-7 l-2,8 z`));
    pen.restore();
    if (from === now) pen.fillText(label, (x1 + x2) / 2 + 27 * Math.sin(angle), (y1 + y2) / 2 - 27 * Math.cos(angle));
  }
  places.forEach(([x, y], at) => {
    disc(pen, x, y, radius);
    Object.assign(pen, { fillStyle: colour(at === now ? "radio" : "line") }).fill();
    Object.assign(pen, { fillStyle: colour(at === now ? "outside" : "text") }).fillText(states[at], x, y, 2 * radius);
  });
}

const PICTURES = { bars, network, machine };

export function showPanels(box, panels) {
  while (box.children.length > panels.length) box.lastChild.remove();
  panels.forEach((panel, index) => {
    const section = box.children[index] ?? box.appendChild(element("section", {}, element("h2"), element("div")));
    const [heading, body] = section.children;
    const kind = Object.keys(PICTURES).find((name) => name in panel);
    heading.textContent = panel.title;
    body.className = kind ? "" : "rows";
    if (kind) {
      if (!body.querySelector("canvas")) body.replaceChildren(element("canvas"));
      PICTURES[kind](body.firstChild, panel[kind]);
    } else {
      const marked = (row) => (row === panel.marked ? "marked" : "");
      body.replaceChildren(table(panel.facts ?? panel.table, panel.facts ? "facts" : "table", marked));
    }
  });
}
