// The charts, the counters, and who is stuck.

import { faint, make, show } from "./elements.js";
import { bytes, count, time } from "./format.js";
import { link } from "./widgets.js";

const chartSeconds = 60;

/** @type {{clock: number, values: number[]}[]} */
const samples = [];

/** @type {State | undefined} */
let lastSampled;

const charts = [
  { title: "Messages a second", tone: "ready", format: count },
  { title: "Busy threads", tone: "running", format: (/** @type {number} */ n) => n.toFixed(2) },
  { title: "Messages waiting", tone: "paused", format: count },
  { title: "Isolates", tone: "waiting", format: count },
];

/** @param {State} state */
export function addSample(state) {
  const before = lastSampled || state;
  const elapsed = state.clock - before.clock;
  if (elapsed >= 0.5) {
    const values = [
      (state.totals.handled - before.totals.handled) / elapsed,
      (state.totals.busy - before.totals.busy) / elapsed,
      state.totals.mailbox,
      state.metrics.isolates,
    ];
    samples.push({ clock: state.clock, values });
    while (samples.length > 2 && samples[1].clock < state.clock - chartSeconds) {
      samples.shift();
    }
  }
  lastSampled = elapsed >= 0.5 ? state : before;
}

/** @param {typeof charts[0]} chart @param {number} index */
function drawChart({ title, tone, format }, index) {
  const values = samples.map((each) => each.values[index]);
  const peak = Math.max(0, ...values);
  const start = samples.length ? samples[0].clock : 0;
  const span = (samples.length && samples[samples.length - 1].clock - start) || 1;
  const heights = values.map((value) => 98 - (88 * value) / (peak || 1));
  const points = samples
    .map((each, at) => `${(100 * (each.clock - start)) / span},${heights[at]}`)
    .concat(heights.slice(-1).map((last) => `100,${last}`))
    .join(" ");

  return make("figure", { class: `card ${tone}` },
    make("figcaption", {},
      faint(title),
      make("small", {}, `peak ${format(peak)}`),
      make("b", {}, values.length ? format(values[values.length - 1]) : "…")),
    make("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      make("polygon", { points: `0,100 ${points} 100,100` }),
      make("polyline", { points })));
}

/** @param {State} state */
export function showOverview({ metrics, totals, stuck }) {
  const counters = {
    "Threads": count(metrics.threads),
    "Steals": count(metrics.steals),
    "Spawned": count(totals.spawned),
    "Heaps": bytes(totals.heap),
    "Errors": count(metrics.uncaught_errors),
    "Dead letters": count(metrics.dead_letters),
    "Refused control": count(metrics.refused_control),
    "Links": count(metrics.links),
    "Links lost": count(metrics.links_lost),
  };
  show("counters", ...Object.entries(counters).map(([name, value]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, value))));
  show("charts", ...charts.map(drawChart));

  show("stuck", ...stuck.map((one) => make("p", {},
    link(one.id), ` has been stuck for ${time(one.running_for)}`)));
}
