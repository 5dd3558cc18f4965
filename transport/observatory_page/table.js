// The list of isolates, with its search, its filters and its pages.

import { button, byId, faint, make, show } from "./elements.js";
import { bytes, count, shortCount, time } from "./format.js";
import { labelOf, snapshot } from "./snapshot.js";
import { lastOffset, view } from "./view.js";
import { badge, figure, link, unlessFrozen } from "./widgets.js";

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @param {Isolate} one */
function mailboxOf(one) {
  const isFull = one.capacity > 0 && one.mailbox >= 0.9 * one.capacity;
  return make("span", { class: isFull ? "alarming" : one.mailbox === 0 && "faint" },
    (one.mailbox_is_exact ? "" : "≈ ") + count(one.mailbox));
}

/**
 * @type {{key: string, title: string, isFigure?: boolean,
 *     cell: (one: Isolate) => Node | string}[]}
 */
export const columns = [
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

/** @param {typeof columns[0]} column */
function heading({ key, title, isFigure = false }) {
  const { sort, reversed } = snapshot.view;
  const order = isFigure === (reversed === "1") ? "ascending" : "descending";
  return make("th",
    { class: isFigure ? "number" : `${key}-cell`, "aria-sort": key === sort && order },
    button(title, "sort", key, { class: "link", ...unlessFrozen() }));
}

/** @param {Isolate} one */
function row(one) {
  const isChosen = String(one.id) === view.detail;
  return make("tr", { "data-action": "open", "data-value": one.id, class: isChosen && "chosen" },
    ...columns.map(({ key, isFigure = false, cell }) =>
      make("td", { class: isFigure ? "number" : `${key}-cell` }, cell(one))));
}

/**
 * Every state always has its chip, so that none moves.
 * @param {[string, number]} total
 */
function chip([state, number]) {
  return button(`${state} ${shortCount(number)}`, "filter", state, {
    class: number === 0 && "faint",
    title: `${count(number)} ${state}`,
    "aria-pressed": String(state === snapshot.view.state),
    ...unlessFrozen(),
  });
}

/** @param {State} state */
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

export function showSearch() {
  searchBox.readOnly = snapshot.isFrozen;
  if (searchBox.value.trim() !== view.search) {
    searchBox.value = view.search;
  }
}

/** @param {State} state */
export function showTable(state) {
  const parent = Number(snapshot.view.supervisor);
  const scope = button(`children of ${labelOf(parent)}`, "children", "",
    { "aria-pressed": "true", ...unlessFrozen() });

  show("scope", parent ? scope : "");
  show("filters", ...Object.entries(state.totals.by_state).map(chip));
  show("columns", ...columns.map(heading));
  show("rows", ...state.isolates.map(row));
  show("pager", ...pager(state));
}
