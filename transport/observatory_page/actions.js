// What the buttons do. A button's `data-action` names one, and its `data-value` is the argument.

import { killQuestion } from "./detail.js";
import { byId, make, show } from "./elements.js";
import { refresh } from "./refresh.js";
import { ask, RequestError } from "./server.js";
import { labelOf, snapshot } from "./snapshot.js";
import { showFailure } from "./status.js";
import { searchBox } from "./table.js";
import { amendView, changeView, lastOffset, pageSize, view } from "./view.js";

const unfiltered = { search: "", state: "", supervisor: "", offset: "0" };

/** @param {Partial<typeof view>} changes */
function choose(changes, series = "") {
  changeView(changes, series);
  refresh();
}

/**
 * Tells the user if a request fails.
 * @param {string} aim @param {() => Promise<unknown>} request
 */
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

/** @param {string} verb @param {string} id */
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

/** @param {number} step */
function turnPage(step) {
  const last = lastOffset(snapshot.state?.matching ?? 0);
  const offset = Math.max(0, Math.min(Number(view.offset) + pageSize * step, last));
  choose({ offset: String(offset) }, "paging");
}

/** @param {boolean} isFrozen */
export function setFrozen(isFrozen) {
  snapshot.isFrozen = isFrozen;
  byId("freeze").setAttribute("aria-pressed", String(isFrozen));
  if (isFrozen) {
    // A choice that has not been answered yet won't be.
    amendView({ ...snapshot.view, detail: view.detail });
  }
  refresh();
}

/** @type {Record<string, (value: string) => unknown>} */
export const actions = {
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
