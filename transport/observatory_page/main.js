/**
 * @typedef {Node | string} Content
 * @typedef {Record<string, string | number | false>} Attributes
 */

const token = new URLSearchParams(location.search).get("token") || "";
const pageSize = 50;
const largestOffset = 10000;
const chartSeconds = 60;

/** What the user has chosen. These are the parameters of /api/state. */
const view = {
  search: "", state: "", supervisor: "", sort: "busy", reversed: 0, offset: 0, detail: "",
};

let isFrozen = false;

// Numbers

/** @param {number} number */
function count(number) {
  return Math.round(number).toLocaleString("en");
}

/** @param {number} seconds */
function time(seconds) {
  if (seconds < 1) {
    return seconds < 0.001 ? "<1 ms" : `${count(seconds * 1000)} ms`;
  }
  return seconds < 600 ? `${seconds.toFixed(1)} s` : `${count(seconds / 60)} min`;
}

/** @param {number} size */
function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(size || 1) / 10));
  return `${(size / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} when */
function timeOfDay(when) {
  return new Date(when * 1000).toLocaleTimeString("en-GB");
}

// Elements

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * An attribute that is false is left out.
 * @param {string} tag @param {Attributes} attributes @param {Content[]} children
 */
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

/**
 * Gives `shown` the children of `wanted`, but keeps the nodes that it can, and with them the
 * focus, the selected text and a click that is under way.
 * @param {Element} shown @param {Element} wanted
 */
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

/** @param {Element} shown @param {Element} wanted */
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

/** @param {string} id @param {Content[]} children */
function show(id, ...children) {
  patch(byId(id), make("div", {}, ...children));
}

/**
 * A button for one of `actions`.
 * @param {string} label @param {string} action @param {string | number} value
 * @param {Attributes} attributes
 */
function button(label, action, value, attributes = {}) {
  return make("button", { "data-action": action, "data-value": value, ...attributes }, label);
}

/** @param {number} id @param {string} name */
function link(id, name = "", style = "link") {
  return button(name || `#${id}`, "open", id, { class: style, title: name || false });
}

/** @param {Isolate} one */
function nameOf(one) {
  return one.name || one.type || (one.is_supervisor ? "supervisor" : "isolate");
}

/** @param {Isolate} one */
function badge(one) {
  return make("span", { class: `badge ${one.state}` }, one.state);
}

/** @param {Content} text */
function faint(text) {
  return make("span", { class: "faint" }, text);
}

/** @param {Content[]} parts */
function spread(...parts) {
  return make("div", { class: "spread" }, ...parts);
}

// Charts and counters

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

/** @param {Isolate} one */
function mailboxOf(one) {
  const isFull = one.capacity > 0 && one.mailbox >= 0.9 * one.capacity;
  return make("span", { class: isFull ? "alarming" : one.mailbox === 0 && "faint" },
    (one.mailbox_is_exact ? "" : "≈ ") + count(one.mailbox));
}

/** @param {number} value @param {(value: number) => string} format */
function figure(value, format) {
  return value > 0 ? format(value) : faint("–");
}

/** @type {{key: string, title: string, isFigure?: boolean, cell: (one: Isolate) => Content}[]} */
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

/** @param {typeof columns[0]} column */
function heading({ key, title, isFigure = false }) {
  const order = isFigure === Boolean(view.reversed) ? "ascending" : "descending";
  return make("th", { class: isFigure && "number", "aria-sort": key === view.sort && order },
    button(title, "sort", key, { class: "link" }));
}

/** @param {Isolate} one */
function row(one) {
  const isChosen = String(one.id) === view.detail;
  return make("tr", { "data-action": "open", "data-value": one.id, class: isChosen && "chosen" },
    ...columns.map(({ key, isFigure = false, cell }) =>
      make("td", { class: isFigure ? "number" : `${key}-cell` }, cell(one))));
}

/** @param {Totals} totals */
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

/** @param {State} state */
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

/** @param {State} state @param {Isolate} one */
function controls(state, one) {
  const own = state.allow_control && !one.is_internal
    ? [state.paused_here ? button("Resume", "resume", one.id) : button("Pause", "pause", one.id),
      button("Kill", "kill", one.id, { class: "danger" })]
    : [];
  const children = one.is_supervisor ? [button("List its children", "children", one.id)] : [];
  return make("div", { class: "tools" }, ...own, ...children);
}

/** @param {State} state */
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
  /** @type {[string, Content][]} */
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

/** @param {State} state */
function showTree({ supervisors, children, tree_size: size }) {
  const all = [...supervisors, ...children].sort((a, b) => a.id - b.id);
  const roots = supervisors.filter((one) => !all.some(({ id }) => id === one.supervisor));

  /** @type {(level: Isolate[]) => Element} */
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

/** @param {State} state */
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

/**
 * Rows change places in `redraw`, and the focus has to stay with its isolate.
 * @param {() => void} redraw
 */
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

/** @param {State} state */
function showAll(state) {
  for (const showPart of [showRuntime, showTable, showDetail, showTree, showIncidents]) {
    keepingFocus(() => showPart(state));
  }
}

// The server

/**
 * Throws the server's explanation if it refuses.
 * @param {string} path @param {Record<string, string | number>} parameters
 */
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

/** @param {string} text @param {string} tone */
function showStatus(text, tone) {
  show("status", text);
  byId("status").className = tone;
}

/** Gives the pause until the next load: 20 times as long as this took, to spare the program. */
async function load() {
  const began = performance.now();
  const asked = JSON.stringify(view);
  try {
    /** @type {State} */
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

/** Loads now, or else after the load that is under way. */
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

/** @param {Partial<typeof view>} changes */
function choose(changes) {
  Object.assign(view, changes);
  refresh();
}

/** @param {string} verb @param {string} id */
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

/** @type {Record<string, (value: string) => unknown>} */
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

/** @param {MouseEvent} event */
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

/**
 * Moves the focus between the search and the rows. Returns whether it was there.
 * @param {number} step
 */
function moveFocus(step) {
  const stops = [byId("search"), ...byId("rows").children];
  const at = stops.findIndex((each) => each.contains(document.activeElement));
  const next = at >= 0 && stops[at + step];
  if (next instanceof HTMLElement) {
    (next.querySelector("button") || next).focus();
  }
  return at >= 0;
}

/** @param {KeyboardEvent} event */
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
