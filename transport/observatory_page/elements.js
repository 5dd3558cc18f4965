// Makes and updates elements. Nothing here parses markup, so users' text stays text.

/**
 * @typedef {Node | string} Content
 * @typedef {Record<string, string | number | false>} Attributes
 */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * An attribute that is false is left out.
 * @param {string} tag @param {Attributes} attributes @param {Content[]} children
 */
export function make(tag, attributes, ...children) {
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
export function show(id, ...children) {
  patch(byId(id), make("div", {}, ...children));
}

/**
 * A button for one of `actions`.
 * @param {Content} label @param {string} action @param {string | number} value
 * @param {Attributes} attributes
 */
export function button(label, action, value, attributes = {}) {
  return make("button", { "data-action": action, "data-value": value, ...attributes }, label);
}

/** @param {Content} text */
export function faint(text) {
  return make("span", { class: "faint" }, text);
}

/** @param {Content[]} parts */
export function spread(...parts) {
  return make("div", { class: "spread" }, ...parts);
}

/**
 * Rows change places in `redraw`, and the focus has to stay with its isolate.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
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
