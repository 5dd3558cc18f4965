// Connects the mouse, the keyboard and the browser's history to the page.

import { actions, setFrozen } from "./actions.js";
import { byId } from "./elements.js";
import { refresh } from "./refresh.js";
import { token } from "./server.js";
import { snapshot } from "./snapshot.js";
import { showFailure, showStatus } from "./status.js";
import { searchBox } from "./table.js";
import { readAddress, view } from "./view.js";

let firstClicked = "";

/** @param {MouseEvent} event */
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

/**
 * Moves the focus between the search and the rows. Returns whether it was there.
 * @param {number} step
 */
function moveFocus(step) {
  const stops = [searchBox, ...byId("rows").children];
  const at = stops.findIndex((each) => each.contains(document.activeElement));
  const next = at >= 0 && stops[at + step];
  if (next instanceof HTMLElement) {
    (next.querySelector("button") || next).focus();
  }
  return at >= 0;
}

/** @param {KeyboardEvent} event */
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

/** Frozen figures can show another detail, but not another list. */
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
