// The answer that is on the screen.

import { view } from "./view.js";

export const snapshot = {
  state: /** @type {State | undefined} */ (undefined),
  view: { ...view },  // What it is the answer to.
  takenAt: 0,
  isFrozen: false,
  isolates: /** @type {Map<number, Isolate>} */ (new Map()),
  names: /** @type {Map<number, string>} */ (new Map()),
};

/** @param {Isolate} one */
export function nameOf(one) {
  return one.name || one.type || (one.is_supervisor ? "supervisor" : "isolate");
}

/** @param {State} state @param {typeof view} asked */
export function takeSnapshot(state, asked) {
  const listed = [state.isolates, state.stuck, state.supervisors, state.children, state.detail];
  const isolates = new Map(listed.flat().map((one) => [one.id, one]));

  // The two that the view refers to keep their names when they exit.
  const names = new Map([...snapshot.names].filter(
    ([id]) => [view.detail, view.supervisor].includes(String(id))));
  Object.entries(state.names).forEach(([id, name]) => names.set(Number(id), name || "isolate"));
  isolates.forEach((one) => names.set(one.id, nameOf(one)));

  Object.assign(snapshot, { state, view: asked, takenAt: Date.now(), isolates, names });
}

/**
 * Its name and its id, as in "till 2 #1009".
 * @param {number} id
 */
export function labelOf(id) {
  return `${snapshot.names.get(id) ?? "isolate"} #${id}`;
}
