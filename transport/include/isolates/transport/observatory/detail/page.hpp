// Generated from transport/observatory_page by its embed.py. Change those files, and not this one.
// clang-format off
#pragma once

#include <string_view>

namespace isolates::detail::observing {

/// The part of a Content-Security-Policy that allows the page's style and script, and no others.
inline constexpr std::string_view page_sources =
    "style-src 'sha256-WywoOQtFYF1IWQB/vpwl24FfRePEHniTp4x7OpCVtVM='; "
    "script-src 'sha256-5F0elzHUN1hKFb8iAi97dhb0EqEjy1UPl6gbgtJEkq4='";

/// The document, in parts, since compilers limit the length of a literal.
inline constexpr std::string_view page_parts[] = {
R"page(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Observatory</title>
<link rel="icon" href="data:,">
<style>)page",
R"page(:root {
  color-scheme: light dark;
  --page: #f4f5f8;
  --card: #ffffff;
  --line: #e1e4ea;
  --text: #1b2130;
  --faint: #5f687a;
  --blue: #2b5fd9;
  --green: #0f7a4d;
  --amber: #9a5b00;
  --red: #c62a36;
  --violet: #7443c9;
}

@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117;
    --card: #171b24;
    --line: #2a303d;
    --text: #e4e8f0;
    --faint: #949db0;
    --blue: #79a4ff;
    --green: #4fd29a;
    --amber: #f0b44c;
    --red: #ff7b85;
    --violet: #b796f7;
  }
}

/* Elements */

* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--blue); outline-offset: 1px; }
h1, h2, h3, p, ul, dl, dd, figure, pre { margin: 0; padding: 0; }
ul { list-style: none; }
h2 { font-size: 14px; }
h3 { margin-top: 12px; font-size: 12px; color: var(--faint); }
pre { overflow-x: auto; font-size: 11px; color: var(--faint); }
dt, small { color: var(--faint); font-size: 12px; }

body {
  margin: 0;
  background: var(--page);
  color: var(--text);
  font: 13px/1.45 system-ui, sans-serif;
  font-variant-numeric: tabular-nums;
}

button, .button, input {
  padding: 5px 11px;
  border: 1px solid var(--line);
  border-radius: 7px;
  background: var(--card);
  color: inherit;
  font: inherit;
  text-decoration: none;
}

button { cursor: pointer; }
button:hover, .button:hover { border-color: var(--faint); }
button:disabled { opacity: 0.45; cursor: default; }
button[aria-pressed="true"] { border-color: var(--blue); color: var(--blue); }
button.danger { color: var(--red); }

button.link {
  padding: 0;
  border: 0;
  border-radius: 2px;
  background: none;
  font-weight: 600;
  text-align: inherit;
}

button.link:hover { color: var(--blue); text-decoration: underline; }

/* Layout */

header {
  display: flex;
  flex-wrap: wrap;
  gap: 8px 16px;
  align-items: center;
  padding: 10px 20px;
  border-bottom: 1px solid var(--line);
  background: var(--card);
}

h1 { font-size: 17px; }
h1 span { color: var(--faint); font-weight: 400; }
nav { display: flex; gap: 8px; margin-left: auto; }
#status { color: var(--tone, var(--faint)); }
#status::before { content: "\25cf\a0"; }

main {
  display: grid;
  grid-template-columns: minmax(0, 1fr) 340px;
  gap: 14px;
  align-items: start;
  padding: 16px 20px;
}

aside { display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px; }
aside .card { padding: 12px 14px; overflow-wrap: anywhere; }
.banner, #charts, #counters { grid-column: 1 / -1; }
.card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }

@media (max-width: 1279px) {
  main { grid-template-columns: minmax(0, 1fr); }
}

.banner, #stuck p {
  padding: 4px 12px;
  border: 1px solid var(--red);
  border-radius: 10px;
  background: color-mix(in srgb, var(--red) 9%, var(--card));
  overflow-wrap: anywhere;
}

#stuck { display: flex; flex: 1 1 0; gap: 8px; overflow-x: auto; white-space: nowrap; }

/* States */

.stuck, .lost { --tone: var(--red); }
.running, .live { --tone: var(--green); }
.ready { --tone: var(--blue); }
.paused, .restarting, .ending { --tone: var(--amber); }
.waiting { --tone: var(--violet); }
.idle { --tone: var(--faint); }
.alarming { color: var(--red); font-weight: 600; }
.faint { color: var(--faint); }

.badge {
  padding: 1px 8px;
  border-radius: 9px;
  background: color-mix(in srgb, var(--tone) 13%, transparent);
  color: var(--tone);
  font-size: 12px;
  white-space: nowrap;
}

/* Charts and counters */

#charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(200px, 1fr)); gap: 14px; }
figure { overflow: hidden; }
figcaption { display: grid; grid-template-columns: 1fr auto; padding: 10px 14px 0; }
figcaption b { grid-column: 1 / -1; font-size: 22px; }
svg { display: block; width: 100%; height: 48px; }
polygon { fill: var(--tone); opacity: 0.13; }
polyline { fill: none; stroke: var(--tone); stroke-width: 2; vector-effect: non-scaling-stroke; }

#counters { display: flex; flex-wrap: wrap; gap: 4px 26px; padding: 0 4px; }
#counters div { display: flex; gap: 7px; align-items: baseline; }
#counters dd { font-weight: 600; }

/* The table */

.tools, #filters { display: flex; flex-wrap: wrap; gap: 6px; align-items: center; }
.tools { padding: 10px 12px; }
#search { flex: 1 1 270px; background: var(--page); }
#filters button { padding: 3px 10px; border-radius: 13px; font-size: 12px; }
#pager span { margin-right: auto; color: var(--faint); }
.scrolls { overflow-x: auto; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: 5px 6px; border-bottom: 1px solid var(--line); white-space: nowrap; }
th { color: var(--faint); font-size: 12px; text-align: left; }
th:first-child, td:first-child { padding-left: 14px; }
th:last-child, td:last-child { padding-right: 14px; }
th[aria-sort] { color: var(--blue); }
th[aria-sort="ascending"] button::after { content: "\a0\2191"; }
th[aria-sort="descending"] button::after { content: "\a0\2193"; }
.number { text-align: right; }
th.number { min-width: 58px; }
td { overflow: hidden; text-overflow: ellipsis; }
/* These two take the room that the others leave, however long their texts are. */
.name-cell { width: 22%; min-width: 80px; max-width: 0; }
.group-cell { width: 9%; max-width: 0; }
td .link { max-width: 100%; overflow: hidden; text-overflow: ellipsis; vertical-align: bottom; }
td .link.faint { font-weight: 400; }
tr[data-action] { cursor: pointer; }
tr[data-action]:hover, tr.chosen { background: color-mix(in srgb, var(--blue) 8%, transparent); }

/* The side */

.feed { max-height: 230px; margin-top: 6px; padding: 3px; overflow-y: auto; }
ul.feed li + li { margin-top: 6px; padding-top: 6px; border-top: 1px solid var(--line); }
.spread { display: flex; gap: 8px; align-items: baseline; justify-content: space-between; }
.spread > :last-child { flex: none; }
#tree li { padding-top: 3px; }
#tree ul ul { margin-left: 5px; padding-left: 12px; border-left: 1px solid var(--line); }

#detail { border-color: var(--blue); }
#detail dl { display: grid; grid-template-columns: auto 1fr; gap: 2px 16px; margin-top: 8px; }
#detail dd { text-align: right; }
#detail .tools { padding: 12px 0 0; }
)page",
R"page(</style>

<header>
  <h1>isolates <span>observatory</span></h1>
  <p id="status" role="status">Connecting</p>
  <section id="stuck" aria-label="Stuck isolates" hidden></section>
  <nav aria-label="Actions">
    <button id="freeze" data-action="freeze" aria-pressed="false">Freeze</button>
    <a id="metrics" class="button">Metrics</a>
    <button id="trace" data-action="trace" title="Records 3 seconds for Perfetto">
      Record a trace
    </button>
  </nav>
</header>

<main>
  <p id="notice" class="banner" role="alert" hidden></p>
  <section id="charts" aria-label="Charts"></section>
  <dl id="counters"></dl>

  <section id="list" class="card" aria-label="Isolates">
    <div class="tools">
      <input id="search" type="search" aria-label="Search" aria-keyshortcuts="/"
             placeholder="Search by name, class, group or id  ( / )">
      <div id="filters" role="group" aria-label="Filters"></div>
    </div>
    <div class="scrolls">
      <table>
        <thead><tr id="columns"></tr></thead>
        <tbody id="rows"></tbody>
      </table>
    </div>
    <div id="pager" class="tools"></div>
  </section>

  <aside>
    <section id="detail" class="card" aria-label="Detail" tabindex="-1" hidden></section>
    <section class="card"><h2>Supervision</h2><div id="tree" class="feed"></div></section>
    <section class="card"><h2>Recent errors</h2><ul id="errors" class="feed"></ul></section>
    <section class="card"><h2>Dead letters</h2><ul id="letters" class="feed"></ul></section>
  </aside>
</main>

<script type="module">)page",
R"page(
const token = new URLSearchParams(location.search).get("token") || "";
const pageSize = 50;
const largestOffset = 10000;
const chartSeconds = 60;

const view = {
  search: "", state: "", supervisor: "", sort: "busy", reversed: 0, offset: 0, detail: "",
};

let isFrozen = false;

// Numbers

function count(number) {
  return Math.round(number).toLocaleString("en");
}

function time(seconds) {
  if (seconds < 1) {
    return seconds < 0.001 ? "<1 ms" : `${count(seconds * 1000)} ms`;
  }
  return seconds < 600 ? `${seconds.toFixed(1)} s` : `${count(seconds / 60)} min`;
}

function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(size || 1) / 10));
  return `${(size / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

function timeOfDay(when) {
  return new Date(when * 1000).toLocaleTimeString("en-GB");
}

// Elements

function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

function make(tag, attributes, ...children) {
  const made = ["svg", "polygon", "polyline"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) {
      made.setAttribute(name, String(value));
    }
  }
  made.append(...children);
  return made;
}

function patch(shown, wanted) {
  const children = [...wanted.childNodes];
  [...shown.childNodes].slice(children.length).forEach((extra) => extra.remove());

  children.forEach((child, index) => {
    const old = shown.childNodes[index];
    if (!old) {
      shown.append(child);
    } else if (old instanceof Element && old.nodeName === child.nodeName) {
      patchAttributes(old, /** @type {Element} */ (child));
      patch(old, /** @type {Element} */ (child));
    } else if (!old.isEqualNode(child)) {
      old.replaceWith(child);
    }
  });
}

function patchAttributes(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === null) {
      shown.removeAttribute(name);
    } else if (value !== shown.getAttribute(name)) {
      shown.setAttribute(name, value);
    }
  }
}

function show(id, ...children) {
  patch(byId(id), make("div", {}, ...children));
}

function button(label, action, value, attributes = {}) {
  return make("button", { "data-action": action, "data-value": value, ...attributes }, label);
}

function link(id, name = "", style = "link") {
  return button(name || `#${id}`, "open", id, { class: style, title: name || false });
}

function nameOf(one) {
  return one.name || one.type || (one.is_supervisor ? "supervisor" : "isolate");
}

function badge(one) {
  return make("span", { class: `badge ${one.state}` }, one.state);
}

function faint(text) {
  return make("span", { class: "faint" }, text);
}

function spread(...parts) {
  return make("div", { class: "spread" }, ...parts);
}

// Charts and counters

const samples = [];

let lastSampled;

const charts = [
  { title: "Messages a second", tone: "ready", format: count },
  { title: "Busy threads", tone: "running", format: (/** @type {number} */ n) => n.toFixed(2) },
  { title: "Messages waiting", tone: "paused", format: count },
  { title: "Isolates", tone: "waiting", format: count },
];

function addSample(state) {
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

function showRuntime({ metrics, totals, stuck }) {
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

  byId("stuck").hidden = stuck.length === 0;
  show("stuck", ...stuck.map((one) => make("p", {},
    link(one.id, nameOf(one)), ` has been stuck for ${time(one.running_for)}`)));
}

// The table

function mailboxOf(one) {
  const isFull = one.capacity > 0 && one.mailbox >= 0.9 * one.capacity;
  return make("span", { class: isFull ? "alarming" : one.mailbox === 0 && "faint" },
    (one.mailbox_is_exact ? "" : "≈ ") + count(one.mailbox));
}

function figure(value, format) {
  return value > 0 ? format(value) : faint("–");
}

const columns = [
  { key: "id", title: "Id", cell: (one) => faint(String(one.id)) },
  { key: "name", title: "Name", cell: (one) => link(one.id, nameOf(one)) },
  { key: "state", title: "State", cell: badge },
  { key: "group", title: "Group", cell: (one) => one.group || faint("–") },
  { key: "supervisor", title: "Supervisor",
    cell: (one) => (one.supervisor ? link(one.supervisor, "", "link faint") : faint("–")) },
  { key: "mailbox", title: "Mailbox", isFigure: true, cell: mailboxOf },
  { key: "handled", title: "Handled", isFigure: true, cell: (one) => figure(one.handled, count) },
  { key: "busy", title: "Busy", isFigure: true, cell: (one) => figure(one.busy, time) },
  { key: "longest_handler", title: "Longest", isFigure: true,
    cell: (one) => figure(one.longest_handler, time) },
  { key: "heap", title: "Heap", isFigure: true, cell: (one) => figure(one.heap, bytes) },
  { key: "pauses", title: "Pauses", isFigure: true, cell: (one) => figure(one.pauses, count) },
  { key: "restarts", title: "Restarts", isFigure: true,
    cell: (one) => figure(one.restarts, count) },
];

function heading({ key, title, isFigure = false }) {
  const order = isFigure === Boolean(view.reversed) ? "ascending" : "descending";
  return make("th", { class: isFigure && "number", "aria-sort": key === view.sort && order },
    button(title, "sort", key, { class: "link" }));
}

function row(one) {
  const isChosen = String(one.id) === view.detail;
  return make("tr", { "data-action": "open", "data-value": one.id, class: isChosen && "chosen" },
    ...columns.map(({ key, isFigure = false, cell }) =>
      make("td", { class: isFigure ? "number" : `${key}-cell` }, cell(one))));
}

function filters(totals) {
  const states = Object.entries(totals.by_state)
    .filter(([state, number]) => number > 0 || state === view.state)
    .map(([state, number]) => button(`${state} ${count(number)}`, "filter", state,
      { "aria-pressed": String(state === view.state) }));
  return view.supervisor
    ? [button(`children of #${view.supervisor}`, "children", "", { "aria-pressed": "true" }),
      ...states]
    : states;
}

function showTable({ isolates, matching, totals }) {
  const end = view.offset + isolates.length;
  const isLast = end >= matching || end > largestOffset;

  show("filters", ...filters(totals));
  show("columns", ...columns.map(heading));
  show("rows", ...isolates.map(row));
  show("pager",
    make("span", {}, isolates.length
      ? `${count(view.offset + 1)}–${count(end)} of ${count(matching)}`
      : "No isolate matches"),
    button("Previous", "turn", -1, { disabled: view.offset === 0 && "" }),
    button("Next", "turn", 1, { disabled: isLast && "" }));
}

// The side

function controls(state, one) {
  const own = state.allow_control && !one.is_internal
    ? [state.paused_here ? button("Resume", "resume", one.id) : button("Pause", "pause", one.id),
      button("Kill", "kill", one.id, { class: "danger" })]
    : [];
  const children = one.is_supervisor ? [button("List its children", "children", one.id)] : [];
  return make("div", { class: "tools" }, ...own, ...children);
}

function showDetail(state) {
  const [one] = state.detail;
  const title = spread(
    make("h2", {}, one ? nameOf(one) : `#${view.detail}`),
    button("Close", "close", "", { class: "link faint", "aria-keyshortcuts": "Escape" }));

  byId("detail").hidden = !view.detail;
  if (!one) {
    show("detail", title, make("p", {}, "This isolate has exited."));
    return;
  }
  const facts = [
    ["Class", one.type || faint("–")],
    ["Actor's state", one.actor_state || faint("–")],
    ["Capacity", figure(one.capacity, count)],
    ["In this handler", figure(one.running_for, time)],
  ];
  facts.unshift(...columns.filter(({ key }) => key !== "name").map(
    (column) => /** @type {[string, Content]} */ ([column.title, column.cell(one)])));

  show("detail", title,
    make("dl", {}, ...facts.flatMap(([name, value]) =>
      [make("dt", {}, name), make("dd", {}, value)])),
    make("h3", {}, "What keeps it alive"),
    make("ul", {}, ...one.held_by.map((reason) => make("li", {}, reason)),
      ...one.waits_for.map((id) => make("li", {}, link(id, `Show #${id}`)))),
    controls(state, one));
}

function showTree({ supervisors, children, tree_size: size }) {
  const all = [...supervisors, ...children].sort((a, b) => a.id - b.id);
  const roots = supervisors.filter((one) => !all.some(({ id }) => id === one.supervisor));

  const branches = (level) => make("ul", {}, ...level.map((one) => make("li", {},
    spread(
      make("span", {}, link(one.id, nameOf(one)),
        make("small", {}, one.restarts ? ` restarted ${count(one.restarts)}×` : "")),
      badge(one)),
    one.is_supervisor ? branches(all.filter((child) => child.supervisor === one.id)) : "")));

  const rest = size > all.length
    ? `${count(size - all.length)} more are not shown. A supervisor's detail lists its children.`
    : "";
  show("tree", branches(roots), faint(size ? rest : "No supervisors"));
}

function showIncidents({ errors, dead_letters: letters }) {
  const none = () => [make("li", { class: "faint" }, "None")];

  show("errors", ...(errors.length === 0 ? none() : errors.map((each) => make("li", {},
    spread(each.id ? link(each.id, each.name) : faint("The runtime"),
      make("small", {}, timeOfDay(each.when))),
    make("p", {}, each.what),
    make("pre", {}, each.stack.join("\n"))))));

  show("letters", ...(letters.length === 0 ? none() : letters.map((each) => make("li", {},
    spread(
      make("span", {}, `${count(each.count)} × ${each.type}`,
        each.sender && ` from ${each.sender}`,
        ...(each.target ? [" for ", link(each.target)] : [])),
      make("small", {}, timeOfDay(each.when))),
    faint(each.reason)))));
}

function keepingFocus(redraw) {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLButtonElement)) {
    redraw();
    return;
  }
  const area = focused.closest("[id]");
  const { action, value } = focused.dataset;
  const selector = `button[data-action="${action}"][data-value="${value}"]`;
  redraw();

  const isInPlace = focused.isConnected && focused.matches(selector);
  const moved = !isInPlace && area && area.querySelector(selector);
  if (moved instanceof HTMLElement) {
    moved.focus({ preventScroll: true });
  }
}

function showAll(state) {
  for (const showPart of [showRuntime, showTable, showDetail, showTree, showIncidents]) {
    keepingFocus(() => showPart(state));
  }
}

// The server

async function ask(path, parameters, method = "GET") {
  const query = new URLSearchParams(
    Object.entries(parameters).map(([name, value]) => [name, String(value)]));
  const response = await fetch(`${path}?${query}`,
    { method, headers: { Authorization: `Bearer ${token}` } });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response;
}

function showStatus(text, tone) {
  show("status", text);
  byId("status").className = tone;
}

async function load() {
  const began = performance.now();
  const asked = JSON.stringify(view);
  try {
    const state = await (await ask("api/state", { ...view, limit: pageSize })).json();
    const took = performance.now() - began;
    addSample(state);
    if (asked === JSON.stringify(view)) {
      showAll(state);
    }
    showStatus(isFrozen ? "Frozen" : "Live", isFrozen ? "paused" : "live");
    return Math.min(Math.max(1000, 20 * took), 10000);
  } catch (failure) {
    showStatus(failure instanceof TypeError ? "No connection" : String(failure), "lost");
    return 1000;
  }
}

let nextRefresh = 0;
let isLoading = false;
let isOutdated = false;

function refresh() {
  clearTimeout(nextRefresh);
  isOutdated = isLoading;
  if (isLoading) {
    return;
  }
  isLoading = true;
  load().then((pause) => {
    isLoading = false;
    if (isOutdated || !(isFrozen || document.hidden)) {
      nextRefresh = setTimeout(refresh, isOutdated ? 0 : pause);
    }
  });
}

// Actions

function choose(changes) {
  Object.assign(view, changes);
  refresh();
}

async function control(verb, id) {
  await ask(`api/${verb}`, { id }, "POST");
  refresh();
}

async function recordTrace() {
  show("trace", "Recording…");
  try {
    const href = URL.createObjectURL(await (await ask("trace", {})).blob());
    make("a", { href, download: "isolates-trace.json" }).dispatchEvent(new MouseEvent("click"));
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } finally {
    show("trace", "Record a trace");
  }
}

const actions = {
  sort: (key) =>
    choose({ sort: key, reversed: key === view.sort ? 1 - view.reversed : 0, offset: 0 }),
  filter: (state) => choose({ state: state === view.state ? "" : state, offset: 0 }),
  children: (supervisor) => choose({ supervisor, offset: 0 }),
  turn: (step) => choose({ offset: Math.max(0, view.offset + pageSize * Number(step)) }),
  open: (id) => {
    // The buttons of the isolate that was shown must not be pressed for this one.
    show("detail");
    byId("detail").hidden = false;
    byId("detail").focus();
    choose({ detail: id });
  },
  close: () => {
    const opener = document.querySelector("tr.chosen button");
    (opener instanceof HTMLElement ? opener : byId("search")).focus();
    choose({ detail: "" });
  },
  pause: (id) => control("pause", id),
  resume: (id) => control("resume", id),
  kill: (id) => confirm(`Kill isolate ${id}?`) && control("kill", id),
  trace: recordTrace,
  freeze: () => {
    isFrozen = !isFrozen;
    byId("freeze").setAttribute("aria-pressed", String(isFrozen));
    refresh();
  },
};

async function onClick({ target }) {
  const source = target instanceof Element && target.closest("[data-action]");
  if (!(source instanceof HTMLElement)) {
    return;
  }
  byId("notice").hidden = true;
  try {
    await actions[source.dataset.action || ""](source.dataset.value || "");
  } catch (failure) {
    show("notice", String(failure));
    byId("notice").hidden = false;
  }
}

function moveFocus(step) {
  const stops = [byId("search"), ...byId("rows").children];
  const at = stops.findIndex((each) => each.contains(document.activeElement));
  const next = at >= 0 && stops[at + step];
  if (next instanceof HTMLElement) {
    (next.querySelector("button") || next).focus();
  }
  return at >= 0;
}

function onKey(event) {
  if (event.key === "/" && event.target !== byId("search")) {
    byId("search").focus();
    event.preventDefault();
  } else if (event.key === "Escape" && view.detail) {
    actions.close("");
    event.preventDefault();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    if (moveFocus(event.key === "ArrowDown" ? 1 : -1)) {
      event.preventDefault();
    }
  }
}

document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => !document.hidden && !isFrozen && refresh());
byId("search").addEventListener("input", () =>
  choose({ search: /** @type {HTMLInputElement} */ (byId("search")).value.trim(), offset: 0 }));
byId("metrics").setAttribute("href", `metrics?${new URLSearchParams({ token })}`);
refresh();
)page",
R"page(</script>
)page",
};

}  // namespace isolates::detail::observing
