// The card of the isolate that is open.

import { button, byId, faint, make, show, spread } from "./elements.js";
import { count, exactTime, time } from "./format.js";
import { labelOf, nameOf, snapshot } from "./snapshot.js";
import { columns } from "./table.js";
import { view } from "./view.js";
import { badge, figure, link, unlessFrozen } from "./widgets.js";

/** @param {State} state @param {Isolate} one */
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

/**
 * Turns "isolate 7" into a link with its name.
 * @param {string} phrase
 */
function reason(phrase) {
  return make("li", {}, ...phrase.split(/isolate (\d+)/).map(
    (part, at) => (at % 2 ? link(Number(part), labelOf(Number(part))) : part)));
}

/**
 * Leaves out those that would be a dash.
 * @param {Isolate} one
 */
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

/** @param {Profile} profile */
function messageTable({ length, by_type: types }) {
  /** @type {(tag: string, first: string, ...figures: (Node | string)[]) => Element} */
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

/** @param {State} state */
export function showDetail(state) {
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

/** @param {Isolate} one */
export function killQuestion(one) {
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
