// Physical robots: the state of their links, the stop button, and the warnings that go above all else.

import { element, number, refill } from "./parts.js";

const nameOf = (link) => `Robot ${link.index}, ${link.name || link.uri}`;
const BEYOND_REACH = "This page can no longer see or stop the robots: check that they stand still.";

/** `lost` is why the command does not answer, if it does not. */
export function showAlarms(page, { alarms = [], links = [] }, lost = "") {
  const named = links.filter((link) => link.alarm).map((link) => `${nameOf(link)}: ${link.alarm}`);
  const shown = [...(lost && links.length ? [`${lost} ${BEYOND_REACH}`] : []), ...named, ...alarms];
  refill(page.alarms, shown, () => shown.map((words) => element("p", {}, words)));
}

export function showLinks(page, { links = [], stopped }, lost = false) {
  page.robots.hidden = !links.length;
  const held = stopped && links.every((link) => !link.alarm);
  const told = held ? "All robots are told to stand still" : "Not every robot could be told to stop";
  page.stop.textContent = lost ? "Try to stop all robots (space)" : stopped ? told : "Stop all robots (space)";
  page.stop.classList.toggle("stopped", Boolean(held) && !lost);
  page.release.hidden = !stopped || lost;
  const rows = links.map((link) => {
    const state = link.note || "ok";
    const words = `${state} · ${number(link.rate_hz)} Hz · ${link.errors} ${link.errors === 1 ? "error" : "errors"}`;
    return [nameOf(link), lost ? "unknown" : words, lost || !link.ok];
  });
  const row = ([name, words, failing]) =>
    element("div", { className: failing ? "link failing" : "link" }, element("b", { title: name }, name), words);
  refill(page.links, rows, () => rows.map(row));
}
