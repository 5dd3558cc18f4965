// Generated from transport/observatory_page by its embed.py. Change those files, and not this one.
// clang-format off
#pragma once

#include <string_view>

namespace isolates::detail::observing {

/// The part of a Content-Security-Policy that allows the page's style and script, and no others.
inline constexpr std::string_view page_sources =
    "style-src 'sha256-8iy71YFAHvS+4qI2MVZQS4t9V7lVRgN6zVDOAabYDAs='; "
    "script-src 'sha256-q7CESxgmsbV6u9fMllbftUij+5oQdCX+T+XfXITvlAY='";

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
  --chosen: color-mix(in srgb, var(--blue) 8%, var(--card));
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
html { overflow-y: scroll; }  /* A scroll bar that came and went would move everything. */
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
button[aria-disabled="true"] { cursor: not-allowed; }
button[aria-disabled="true"]:not(.link) { opacity: 0.55; }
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
#status { min-width: 7em; color: var(--tone, var(--faint)); }
#status::before { content: "\25cf\a0"; }

main {
  display: grid;
  grid-template-columns: minmax(0, 1fr) 340px;
  gap: 14px;
  align-items: start;
  padding: 16px 20px 80px;  /* The footer must not cover the end. */
}

aside { display: flex; flex-direction: column; gap: 14px; align-self: stretch; }
aside { overflow-anchor: none; }  /* A detail that opens there must not move the table. */
aside .card { padding: 12px 14px; overflow-wrap: anywhere; }
#charts, #counters { grid-column: 1 / -1; }
.card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }

footer { position: fixed; z-index: 3; inset: auto 12px 12px; pointer-events: none; }
footer p { width: fit-content; margin: 6px auto 0; font-weight: 600; }

footer p, #stuck p {
  padding: 4px 12px;
  border: 1px solid var(--tone);
  border-radius: 10px;
  background: color-mix(in srgb, var(--tone) 9%, var(--card));
  overflow-wrap: anywhere;
}

#stuck { --tone: var(--red); display: flex; flex: 1 1 0; flex-wrap: wrap; gap: 4px 8px; }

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

.tools { display: flex; flex-wrap: wrap; gap: 6px; align-items: center; }
.tools { padding: 10px 12px; }
#search { flex: 1 1 0; min-width: 0; background: var(--page); }
#scope { max-width: 50%; }
#scope:empty { display: none; }
#scope button { max-width: 100%; }

/* A chip's place depends on the width alone, and not on the counts. */
#filters {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(104px, 1fr));
  gap: 6px;
  padding: 0 12px 6px;
}

#filters button, #scope button {
  padding: 3px 8px;
  border-radius: 13px;
  overflow: hidden;
  font-size: 12px;
  text-overflow: ellipsis;
  white-space: nowrap;
}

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
/* These three take the room that the others leave, however long their texts are. */
td.name-cell { width: 22%; max-width: 0; }
td.group-cell, td.supervisor-cell { width: 9%; max-width: 0; }
td .link { max-width: 100%; overflow: hidden; text-overflow: ellipsis; vertical-align: bottom; }
td .link.faint { font-weight: 400; }
tr[data-action] { cursor: pointer; }
tr[data-action]:hover, tr.chosen { background: var(--chosen); }

/* The side */

.feed { max-height: 230px; margin-top: 6px; padding: 3px; overflow-y: auto; }
ul.feed li + li { margin-top: 6px; padding-top: 6px; border-top: 1px solid var(--line); }
.spread { display: flex; gap: 8px; align-items: baseline; justify-content: space-between; }
.spread > :last-child { flex: none; }
#tree li { padding-top: 3px; }
#tree ul ul { margin-left: 5px; padding-left: 12px; border-left: 1px solid var(--line); }

/* It comes into view by itself, so opening it scrolls nothing. */
#detail {
  position: sticky;
  top: 12px;
  z-index: 2;
  max-height: calc(100vh - 92px);
  border-color: var(--blue);
  box-shadow: 0 4px 18px rgb(0 0 0 / 18%);
  outline: none;
  overflow-y: auto;
}

#detail dl { display: grid; grid-template-columns: auto 1fr; gap: 2px 16px; margin-top: 8px; }
#detail dd { text-align: right; }
#detail .tools { padding: 10px 0 0; }
#messages :is(th, td) { padding: 2px 0 2px 6px; font-size: 12px; }
#messages :is(th, td):first-child { width: 40%; max-width: 0; padding-left: 0; }
#messages th { min-width: 0; }

/* Narrow windows */

@media (max-width: 1279px) {
  main { grid-template-columns: minmax(0, 1fr); }

  #detail {
    position: fixed;
    top: 126px;
    right: 12px;
    width: min(360px, 100% - 24px);
    max-height: calc(100vh - 190px);
  }
}

@media (max-width: 999px) {
  header, main { padding-inline: 12px; }
  #stuck { flex-basis: 100%; order: 1; min-height: 29px; }
  #stuck:empty::before { content: "No isolate is stuck"; align-self: center; color: var(--faint); }
  #charts { grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); }
  figcaption { grid-template-columns: 1fr; }

  /* The names stay in view while the figures scroll. */
  .name-cell { position: sticky; left: 0; background: var(--card); }
  td.name-cell { width: auto; max-width: none; }
  td.name-cell .link { width: 10em; max-width: none; }
  tr:hover td.name-cell, tr.chosen td.name-cell { background: var(--chosen); }
}
)page",
R"page(</style>

<header>
  <h1>isolates <span>observatory</span></h1>
  <p id="status" role="status">Connecting</p>
  <section id="stuck" aria-label="Stuck isolates"></section>
  <nav aria-label="Actions">
    <button id="freeze" data-action="freeze" aria-pressed="false">Freeze</button>
    <a id="metrics" class="button">Metrics</a>
    <button id="trace" data-action="trace" title="Records 3 seconds for Perfetto">
      Record a trace
    </button>
  </nav>
</header>

<main>
  <section id="charts" aria-label="Charts"></section>
  <dl id="counters"></dl>

  <section id="list" class="card" aria-label="Isolates">
    <div class="tools">
      <input id="search" type="search" aria-label="Search" aria-keyshortcuts="/"
             autocomplete="off" placeholder="Search by name, class, group or id  ( / )">
      <div id="scope"></div>
    </div>
    <div id="filters" role="group" aria-label="Filters"></div>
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

<footer>
  <p id="failure" class="lost" role="alert" hidden></p>
  <p id="notice" hidden></p>
</footer>

<script type="module">)page",
R"page(// Makes and updates elements. Nothing here parses markup, so users' text stays text.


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

function faint(text) {
  return make("span", { class: "faint" }, text);
}

function spread(...parts) {
  return make("div", { class: "spread" }, ...parts);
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
)page",
R"page(// Requests to the observatory.

const token = new URLSearchParams(location.search).get("token") || "";

const patience = 30000;

class RequestError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

async function ask(path, parameters, method = "GET") {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), patience);
  let response, text;
  try {
    response = await fetch(`${path}?${new URLSearchParams(parameters)}`,
      { method, headers: { Authorization: `Bearer ${token}` }, signal: timeout.signal });
    text = await response.text();
  } catch {
    throw new RequestError(timeout.signal.aborted
      ? "The program does not answer. It may be suspended."
      : "The program can't be reached. It may have exited.");
  } finally {
    clearTimeout(timer);
  }

  if (!response.ok) {
    throw new RequestError(`The program refuses: ${text.trim() || response.statusText}.`,
      response.status);
  }
  return text;
}
)page",
R"page(// What the user has chosen. The address has it too, so that Reload, Back and a bookmark keep it.

const pageSize = 50;
const largestOffset = 10000;  // The server's.

const firstView = Object.freeze({
  search: "", state: "", supervisor: "", sort: "busy", reversed: "", offset: "0", detail: "",
});


const view = { ...firstView };

let lastSeries = "";
let pendingWrite = 0;

function viewAsAddress() {
  const usual = new URLSearchParams(firstView);
  const chosen = Object.entries(view).filter(([name, value]) => value !== usual.get(name));
  return `#${new URLSearchParams(chosen)}`;
}

function readAddress() {
  clearTimeout(pendingWrite);
  lastSeries = "";
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, usual] of Object.entries(firstView)) {
    Object.assign(view, { [name]: given.get(name) ?? usual });
  }
}

function amendView(changes) {
  Object.assign(view, changes);

  // Browsers limit how often the address may change, and a key that is held down goes beyond that.
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => history.replaceState(null, "", viewAsAddress()), 150);
}

function changeView(changes, series = "") {
  if (series && series === lastSeries) {
    amendView(changes);
    return;
  }
  lastSeries = series;
  const before = viewAsAddress();
  Object.assign(view, changes);
  if (viewAsAddress() !== before) {
    clearTimeout(pendingWrite);
    history.replaceState(null, "", before);
    history.pushState(null, "", viewAsAddress());
  }
}

function lastOffset(matching) {
  return Math.min(largestOffset, pageSize * Math.floor(Math.max(0, matching - 1) / pageSize));
}
)page",
R"page(// Numbers as text.

function count(number) {
  return Math.round(number).toLocaleString("en");
}

function time(seconds) {
  if (seconds < 1) {
    return seconds < 0.001 ? "<1 ms" : `${count(seconds * 1000)} ms`;
  }
  return seconds < 600 ? `${seconds.toFixed(1)} s` : `${count(seconds / 60)} min`;
}

function exactTime(seconds) {
  const micros = seconds * 1e6;
  return seconds < 0.001 ? `${micros.toFixed(micros < 10 ? 1 : 0)} µs` : time(seconds);
}

function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(size || 1) / 10));
  return `${(size / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

function timeOfDay(when) {
  return new Date(when * 1000).toLocaleTimeString("en-GB");
}

function shortCount(number) {
  return number < 10000 ? count(number) : number.toLocaleString("en", { notation: "compact" });
}
)page",
R"page(// The answer that is on the screen.


const snapshot = {
  state: /** @type {State | undefined} */ (undefined),
  view: { ...view },  // What it is the answer to.
  takenAt: 0,
  isFrozen: false,
  isolates: /** @type {Map<number, Isolate>} */ (new Map()),
  names: /** @type {Map<number, string>} */ (new Map()),
};

function nameOf(one) {
  return one.name || one.type || (one.is_supervisor ? "supervisor" : "isolate");
}

function takeSnapshot(state, asked) {
  const listed = [state.isolates, state.stuck, state.supervisors, state.children, state.detail];
  const isolates = new Map(listed.flat().map((one) => [one.id, one]));

  // The two that the view refers to keep their names when they exit.
  const names = new Map([...snapshot.names].filter(
    ([id]) => [view.detail, view.supervisor].includes(String(id))));
  Object.entries(state.names).forEach(([id, name]) => names.set(Number(id), name || "isolate"));
  isolates.forEach((one) => names.set(one.id, nameOf(one)));

  Object.assign(snapshot, { state, view: asked, takenAt: Date.now(), isolates, names });
}

function labelOf(id) {
  return `${snapshot.names.get(id) ?? "isolate"} #${id}`;
}
)page",
R"page(// Says whether the figures are current, and if not, why and how old they are.


const tolerance = 2000;

const connection = {
  waitingSince: 0,  // Zero while no load is under way.
  failure: "",
  pause: 0,
};

function ageOf(since) {
  const seconds = (Date.now() - since) / 1000;
  return seconds < 120 ? `${count(seconds)} s` : `${count(seconds / 60)} min`;
}

function condition() {
  const { waitingSince, failure, pause } = connection;
  if (snapshot.isFrozen) {
    return ["Frozen", "paused", "Frozen: press Freeze again to sort, search or control."];
  }
  if (failure) {
    return ["Not live", "lost", failure];
  }
  if (waitingSince && Date.now() - waitingSince > tolerance) {
    return ["No answer", "lost", "The program does not answer. It may be suspended."];
  }
  if (pause > tolerance) {
    return ["Slow", "paused",
      `The program was slow to answer, so the page asks every ${count(pause / 1000)} s.`];
  }
  return snapshot.state ? ["Live", "live", ""] : ["Connecting", "idle", ""];
}

function showStatus() {
  const [label, tone, notice] = condition();
  show("status", label);
  show("notice", notice, snapshot.state ? ` The figures are ${ageOf(snapshot.takenAt)} old.` : "");
  byId("status").className = tone;
  byId("notice").className = tone;
  byId("notice").hidden = !notice;
}

function showFailure(text) {
  show("failure", text);
  byId("failure").hidden = !text;
}
)page",
R"page(// The small parts that several cards share.


function link(id, text = snapshot.names.get(id) ?? `#${id}`, style = "link") {
  return button(text, "open", id, { class: style, title: labelOf(id) });
}

function badge(one) {
  return make("span", { class: `badge ${one.state}` }, one.state);
}

function figure(value, format) {
  return value > 0 ? format(value) : faint("–");
}

function unlessFrozen(isPossible = true) {
  return { "aria-disabled": String(snapshot.isFrozen || !isPossible) };
}
)page",
R"page(// The supervision tree, the recent errors and the dead letters.


function addressee(id) {
  return snapshot.names.has(id) ? link(id) : `#${id}, which has exited`;
}

function showTree({ supervisors, children, tree_size: size }) {
  const all = [...supervisors, ...children].sort((a, b) => a.id - b.id);
  const roots = supervisors.filter((one) => !all.some(({ id }) => id === one.supervisor));

  const branches = (level) => make("ul", {}, ...level.map((one) => make("li", {},
    spread(
      make("span", {}, link(one.id),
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
    spread(each.id ? link(each.id, each.name || undefined) : faint("The runtime"),
      make("small", {}, timeOfDay(each.when))),
    make("p", {}, each.what),
    make("pre", {}, each.stack.join("\n"))))));

  show("letters", ...(letters.length === 0 ? none() : letters.map((each) => make("li", {},
    spread(
      make("span", {}, `${count(each.count)} × ${each.type}`,
        each.sender && ` from ${each.sender}`,
        ...(each.target ? [" for ", addressee(each.target)] : [])),
      make("small", {}, timeOfDay(each.when))),
    faint(each.reason)))));
}
)page",
R"page(// The charts, the counters, and who is stuck.


const chartSeconds = 60;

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

function showOverview({ metrics, totals, stuck }) {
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
)page",
R"page(// The list of isolates, with its search, its filters and its pages.


const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

function mailboxOf(one) {
  const isFull = one.capacity > 0 && one.mailbox >= 0.9 * one.capacity;
  return make("span", { class: isFull ? "alarming" : one.mailbox === 0 && "faint" },
    (one.mailbox_is_exact ? "" : "≈ ") + count(one.mailbox));
}

const columns = [
  { key: "id", title: "Id", cell: (one) => faint(String(one.id)) },
  { key: "name", title: "Name", cell: (one) => link(one.id) },
  { key: "state", title: "State", cell: badge },
  { key: "group", title: "Group", cell: (one) => one.group || faint("–") },
  { key: "supervisor", title: "Supervisor",
    cell: (one) => (one.supervisor
      ? link(one.supervisor, undefined, "link faint")
      : faint("–")) },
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
  const { sort, reversed } = snapshot.view;
  const order = isFigure === (reversed === "1") ? "ascending" : "descending";
  return make("th",
    { class: isFigure ? "number" : `${key}-cell`, "aria-sort": key === sort && order },
    button(title, "sort", key, { class: "link", ...unlessFrozen() }));
}

function row(one) {
  const isChosen = String(one.id) === view.detail;
  return make("tr", { "data-action": "open", "data-value": one.id, class: isChosen && "chosen" },
    ...columns.map(({ key, isFigure = false, cell }) =>
      make("td", { class: isFigure ? "number" : `${key}-cell` }, cell(one))));
}

function chip([state, number]) {
  return button(`${state} ${shortCount(number)}`, "filter", state, {
    class: number === 0 && "faint",
    title: `${count(number)} ${state}`,
    "aria-pressed": String(state === snapshot.view.state),
    ...unlessFrozen(),
  });
}

function pager({ isolates, matching }) {
  const { search, state, supervisor } = snapshot.view;
  const offset = Number(snapshot.view.offset);
  const end = offset + isolates.length;
  const isLast = offset >= lastOffset(matching);

  const range = isolates.length
    ? `${count(offset + 1)}–${count(end)} of ${count(matching)}`
    : "No isolate matches";
  return [
    make("span", {}, range, isLast && end < matching ? ". Search or sort to see the others." : ""),
    button("Show all", "clear", "",
      { hidden: !(search || state || supervisor) && "", ...unlessFrozen() }),
    button("Previous", "turn", -1, unlessFrozen(offset > 0)),
    button("Next", "turn", 1, unlessFrozen(!isLast)),
  ];
}

function showSearch() {
  searchBox.readOnly = snapshot.isFrozen;
  if (searchBox.value.trim() !== view.search) {
    searchBox.value = view.search;
  }
}

function showTable(state) {
  const parent = Number(snapshot.view.supervisor);
  const scope = button(`children of ${labelOf(parent)}`, "children", "",
    { "aria-pressed": "true", ...unlessFrozen() });

  show("scope", parent ? scope : "");
  show("filters", ...Object.entries(state.totals.by_state).map(chip));
  show("columns", ...columns.map(heading));
  show("rows", ...state.isolates.map(row));
  show("pager", ...pager(state));
}
)page",
R"page(// The card of the isolate that is open.


function controls(state, one) {
  // Whether the page has paused it is known only from an answer about this very isolate.
  const isKnown = snapshot.view.detail === view.detail;
  const usable = unlessFrozen(isKnown);

  const own = [
    isKnown && state.paused_here
      ? button("Resume", "resume", one.id, usable)
      : button("Pause", "pause", one.id, usable),
    button("Kill", "kill", one.id, { class: "danger", ...usable }),
  ];
  return make("div", { class: "tools" },
    ...(state.allow_control && !one.is_internal ? own : []),
    one.is_supervisor ? button("List its children", "children", one.id, unlessFrozen()) : "");
}

function reason(phrase) {
  return make("li", {}, ...phrase.split(/isolate (\d+)/).map(
    (part, at) => (at % 2 ? link(Number(part), labelOf(Number(part))) : part)));
}

function facts(one) {
  const listed = columns.filter(({ key }) => !["id", "name", "state"].includes(key));
  const all = [
    { title: "Actor's state", value: one.actor_state },
    { title: "Class", value: one.type },
    ...listed.map(({ title, cell }) => ({ title, value: cell(one) })),
    { title: "Capacity", value: figure(one.capacity, count) },
    { title: "In this handler", value: figure(one.running_for, time) },
  ];
  return make("dl", {}, ...all.flatMap(({ title, value }) => {
    const shown = make("dd", {}, value);
    return ["", "–"].includes(shown.textContent ?? "") ? [] : [make("dt", {}, title), shown];
  }));
}

function messageTable({ length, by_type: types }) {
  const line = (tag, first, ...figures) => make("tr", {}, make(tag, { title: first }, first),
    ...figures.map((each) => make(tag, { class: "number" }, each)));

  const lines = [...types].sort((a, b) => b.busy - a.busy).map(({ type, handled, busy, longest }) =>
    line("td", type || "(other)", figure(handled, count), exactTime(busy),
      figure(handled && busy / handled, exactTime), exactTime(longest)));

  return make("div", { id: "messages" },
    make("h3", {}, `Messages in the last ${time(length)}`),
    lines.length
      ? make("table", {}, line("th", "Type", "Count", "Busy", "Mean", "Longest"), ...lines)
      : faint("None"));
}

function whyMissing() {
  if (snapshot.view.detail === view.detail) {
    return "This isolate has exited.";
  }
  return snapshot.isFrozen ? "The frozen figures don't have this isolate." : "Loading…";
}

function showDetail(state) {
  const id = Number(view.detail);
  const one = snapshot.isolates.get(id);
  const title = spread(
    make("h2", {}, snapshot.names.get(id) ?? "isolate"),
    button("Close", "close", "", { class: "link faint", "aria-keyshortcuts": "Escape" }));

  byId("detail").hidden = !view.detail;
  if (!one) {
    show("detail", title, make("p", {}, faint(`#${id} `), whyMissing()));
    return;
  }
  show("detail", title,
    make("p", {}, faint(`#${id} `), badge(one)),
    controls(state, one),
    make("h3", {}, "What keeps it alive"),
    make("ul", {}, ...one.held_by.map(reason)),
    facts(one),
    state.profile && snapshot.view.detail === view.detail ? messageTable(state.profile) : "");
}

function killQuestion(one) {
  const waiting = one.mailbox ? ` (${count(one.mailbox)} now)` : "";
  return [
    `Kill "${nameOf(one)}" (#${one.id})?\n`,
    "It ends as soon as no handler of it is running, and its on_stop does not run.",
    one.is_supervisor ? "Its children end with it." : "",
    one.supervisor
      ? `Its supervisor, ${labelOf(one.supervisor)}, restarts it only if it has restart::always. ` +
        "Otherwise it is gone for good."
      : "Nothing restarts it.",
    `Once it is gone, its waiting messages${waiting} are lost, and requests to it fail.`,
  ].filter(Boolean).join("\n");
}
)page",
R"page(// Loads the figures, one request at a time, and draws them.


const usualPause = 1000;
const longestPause = 10000;

let nextLoad = 0;
let isOutdated = false;

function draw() {
  const { state } = snapshot;
  showSearch();
  showStatus();
  if (state) {
    for (const showPart of [showOverview, showTable, showDetail, showTree, showIncidents]) {
      keepingFocus(() => showPart(state));
    }
  }
}

function accept(state, asked) {
  const last = lastOffset(state.matching);
  if (Number(asked.offset) <= last) {
    addSample(state);
    takeSnapshot(state, asked);
  } else if (!isOutdated) {
    // The rows of this page are gone.
    amendView({ offset: String(last) });
    isOutdated = true;
  }
}

async function load() {
  const asked = { ...view };
  try {
    const text = await ask("api/state", { ...asked, limit: String(pageSize) });

    // A slow answer is followed by a long pause, to spare the program.
    const took = Date.now() - connection.waitingSince;
    connection.pause = Math.min(Math.max(usualPause, 20 * took), longestPause);
    connection.failure = "";
    if (!snapshot.isFrozen) {
      accept(JSON.parse(text), asked);
    }
  } catch (failure) {
    connection.pause = usualPause;
    connection.failure = failure instanceof Error ? failure.message : String(failure);
    if (failure instanceof RequestError && failure.status === 400 && !isOutdated) {
      // The view came from an address that somebody has edited, and would never be accepted.
      showFailure(failure.message);
      amendView(firstView);
    }
  }
}

function keepLoading() {
  clearTimeout(nextLoad);
  isOutdated = connection.waitingSince !== 0;
  if (isOutdated || snapshot.isFrozen || document.hidden) {
    return;
  }
  connection.waitingSince = Date.now();
  load().then(() => {
    connection.waitingSince = 0;
    nextLoad = setTimeout(keepLoading, isOutdated ? 0 : connection.pause);
    draw();
  });
}

function refresh() {
  keepLoading();
  draw();
}
)page",
R"page(// What the buttons do. A button's `data-action` names one, and its `data-value` is the argument.


const unfiltered = { search: "", state: "", supervisor: "", offset: "0" };

function choose(changes, series = "") {
  changeView(changes, series);
  refresh();
}

async function attempt(aim, request) {
  try {
    await request();
  } catch (failure) {
    if (!(failure instanceof RequestError)) {
      throw failure;
    }
    showFailure(`Could not ${aim}. ${failure.message}`);
  }
}

async function control(verb, id) {
  await attempt(`${verb} ${labelOf(Number(id))}`, () => ask(`api/${verb}`, { id }, "POST"));
  refresh();
}

async function recordTrace() {
  show("trace", "Recording…");
  await attempt("record a trace", async () => {
    const href = URL.createObjectURL(new Blob([await ask("trace", {})]));
    make("a", { href, download: "isolates-trace.json" }).dispatchEvent(new MouseEvent("click"));
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  });
  show("trace", "Record a trace");
}

function turnPage(step) {
  const last = lastOffset(snapshot.state?.matching ?? 0);
  const offset = Math.max(0, Math.min(Number(view.offset) + pageSize * step, last));
  choose({ offset: String(offset) }, "paging");
}

function setFrozen(isFrozen) {
  snapshot.isFrozen = isFrozen;
  byId("freeze").setAttribute("aria-pressed", String(isFrozen));
  if (isFrozen) {
    // A choice that has not been answered yet won't be.
    amendView({ ...snapshot.view, detail: view.detail });
  }
  refresh();
}

const actions = {
  search: (text) => choose({ search: text.trim(), offset: "0" }, "typing"),
  sort: (key) =>
    choose({ sort: key, reversed: key === view.sort && !view.reversed ? "1" : "", offset: "0" }),
  filter: (state) => choose({ state: state === view.state ? "" : state, offset: "0" }),
  children: (supervisor) =>
    choose(supervisor ? { ...unfiltered, supervisor } : { supervisor, offset: "0" }),
  clear: () => choose(unfiltered),
  turn: (step) => turnPage(Number(step)),
  open: (id) => {
    choose({ detail: id });
    byId("detail").focus({ preventScroll: true });
  },
  close: () => {
    const opener = document.querySelector("tr.chosen button");
    (opener instanceof HTMLElement ? opener : searchBox).focus({ preventScroll: true });
    choose({ detail: "" });
  },
  pause: (id) => control("pause", id),
  resume: (id) => control("resume", id),
  kill: (id) => {
    const one = snapshot.isolates.get(Number(id));
    return one && confirm(killQuestion(one)) && control("kill", id);
  },
  trace: recordTrace,
  freeze: () => setFrozen(!snapshot.isFrozen),
};
)page",
R"page(// Connects the mouse, the keyboard and the browser's history to the page.


let firstClicked = "";

function onClick({ target, detail: clicks }) {
  const source = target instanceof Element ? target.closest("[data-action]") : null;
  const { action = "", value = "" } = source instanceof HTMLElement ? source.dataset : {};

  // Something else may have come under the pointer between the two clicks of a double click.
  firstClicked = clicks > 1 ? firstClicked : `${action} ${value}`;
  if (firstClicked !== `${action} ${value}`) {
    return;
  }
  showFailure("");
  if (source && source.getAttribute("aria-disabled") !== "true") {
    actions[action](value);
  }
}

function moveFocus(step) {
  const stops = [searchBox, ...byId("rows").children];
  const at = stops.findIndex((each) => each.contains(document.activeElement));
  const next = at >= 0 && stops[at + step];
  if (next instanceof HTMLElement) {
    (next.querySelector("button") || next).focus();
  }
  return at >= 0;
}

function onKey(event) {
  if (event.key === "/" && event.target !== searchBox) {
    searchBox.focus();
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

function onNavigation() {
  readAddress();
  const isSameList =
    JSON.stringify({ ...view, detail: "" }) === JSON.stringify({ ...snapshot.view, detail: "" });
  setFrozen(snapshot.isFrozen && isSameList);
}

document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", refresh);
window.addEventListener("popstate", onNavigation);
searchBox.addEventListener("input", () => actions.search(searchBox.value));

byId("metrics").setAttribute("href", `metrics?${new URLSearchParams({ token })}`);
setInterval(showStatus, 250);
onNavigation();
)page",
R"page(</script>
)page",
};

}  // namespace isolates::detail::observing
