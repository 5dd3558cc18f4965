// What the user has chosen. The address has it too, so that Reload, Back and a bookmark keep it.

export const pageSize = 50;
export const largestOffset = 10000;  // The server's.

export const firstView = Object.freeze({
  search: "", state: "", supervisor: "", sort: "busy", reversed: "", offset: "0", detail: "",
});

/** @typedef {Record<keyof typeof firstView, string>} View */

/**
 * These are the parameters of /api/state.
 * @type {View}
 */
export const view = { ...firstView };

let lastSeries = "";
let pendingWrite = 0;

function viewAsAddress() {
  const usual = new URLSearchParams(firstView);
  const chosen = Object.entries(view).filter(([name, value]) => value !== usual.get(name));
  return `#${new URLSearchParams(chosen)}`;
}

export function readAddress() {
  clearTimeout(pendingWrite);
  lastSeries = "";
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, usual] of Object.entries(firstView)) {
    Object.assign(view, { [name]: given.get(name) ?? usual });
  }
}

/**
 * Changes the view, and adds no step to the history.
 * @param {Partial<View>} changes
 */
export function amendView(changes) {
  Object.assign(view, changes);

  // Browsers limit how often the address may change, and a key that is held down goes beyond that.
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => history.replaceState(null, "", viewAsAddress()), 150);
}

/**
 * Changes the view in a step that Back undoes. Changes of one `series` in a row share a step.
 * @param {Partial<View>} changes
 */
export function changeView(changes, series = "") {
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

/**
 * The offset of the last page that can be shown.
 * @param {number} matching
 */
export function lastOffset(matching) {
  return Math.min(largestOffset, pageSize * Math.floor(Math.max(0, matching - 1) / pageSize));
}
