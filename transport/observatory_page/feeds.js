// The supervision tree, the recent errors and the dead letters.

import { faint, make, show, spread } from "./elements.js";
import { count, timeOfDay } from "./format.js";
import { snapshot } from "./snapshot.js";
import { badge, link } from "./widgets.js";

/**
 * The name of an isolate that has exited is no longer known.
 * @param {number} id
 */
function addressee(id) {
  return snapshot.names.has(id) ? link(id) : `#${id}, which has exited`;
}

/** @param {State} state */
export function showTree({ supervisors, children, tree_size: size }) {
  const all = [...supervisors, ...children].sort((a, b) => a.id - b.id);
  const roots = supervisors.filter((one) => !all.some(({ id }) => id === one.supervisor));

  /** @type {(level: Isolate[]) => Element} */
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

/** @param {State} state */
export function showIncidents({ errors, dead_letters: letters }) {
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
