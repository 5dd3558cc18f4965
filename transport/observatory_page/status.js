// Says whether the figures are current, and if not, why and how old they are.

import { byId, show } from "./elements.js";
import { count } from "./format.js";
import { snapshot } from "./snapshot.js";

/** Figures that may get older than this come with a notice. */
const tolerance = 2000;

/** How the latest loads went. Times are in milliseconds. */
export const connection = {
  waitingSince: 0,  // Zero while no load is under way.
  failure: "",
  pause: 0,
};

/** @param {number} since */
function ageOf(since) {
  const seconds = (Date.now() - since) / 1000;
  return seconds < 120 ? `${count(seconds)} s` : `${count(seconds / 60)} min`;
}

/** The label, its tone, and the notice. */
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

export function showStatus() {
  const [label, tone, notice] = condition();
  show("status", label);
  show("notice", notice, snapshot.state ? ` The figures are ${ageOf(snapshot.takenAt)} old.` : "");
  byId("status").className = tone;
  byId("notice").className = tone;
  byId("notice").hidden = !notice;
}

/**
 * Says why something that the user asked for was not done. An empty text takes that away.
 * @param {string} text
 */
export function showFailure(text) {
  show("failure", text);
  byId("failure").hidden = !text;
}
