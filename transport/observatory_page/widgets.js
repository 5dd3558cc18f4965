// The small parts that several cards share.

import { button, faint, make } from "./elements.js";
import { labelOf, snapshot } from "./snapshot.js";

/**
 * Opens an isolate's detail.
 * @param {number} id
 */
export function link(id, text = snapshot.names.get(id) ?? `#${id}`, style = "link") {
  return button(text, "open", id, { class: style, title: labelOf(id) });
}

/** @param {Isolate} one */
export function badge(one) {
  return make("span", { class: `badge ${one.state}` }, one.state);
}

/** @param {number} value @param {(value: number) => string} format */
export function figure(value, format) {
  return value > 0 ? format(value) : faint("–");
}

/**
 * The attribute of a button that asks the program. Unlike `disabled`, it lets the focus stay.
 */
export function unlessFrozen(isPossible = true) {
  return { "aria-disabled": String(snapshot.isFrozen || !isPossible) };
}
