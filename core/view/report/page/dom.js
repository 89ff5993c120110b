// Builds elements. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Record<string, Maybe<string | number | boolean | ((event: any) => void)>>} Props */

/**
 * Control characters, and those that would reorder the text after them, are written out.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (letter) => {
    const digits = letter.charCodeAt(0).toString(16);
    return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
  });
}

/** @param {Element} parent @param {Child} child */
function appendChildren(parent, child) {
  if (Array.isArray(child)) child.forEach((item) => appendChildren(parent, item));
  else if (child) parent.append(typeof child === "string" ? visible(child) : child);
}

/** @template {Element} T @param {T} node @param {Props} props @param {Child} children */
function equip(node, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) node.setAttribute(name, String(value));
  }
  appendChildren(node, children);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Props} [props] @param {Child[]} children
 */
export function h(tag, props = {}, ...children) {
  return equip(document.createElement(tag), props, children);
}

/** @param {string} tag @param {Props} [props] @param {Child[]} children */
export function svg(tag, props = {}, ...children) {
  return equip(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  appendChildren(parent, children);
}

/** @param {string} title @param {Child[]} children */
export function card(title, ...children) {
  return h("section", { class: "card" }, h("h2", {}, title), children);
}

/** @param {Child[]} children */
export function note(...children) {
  return h("p", { class: "note" }, children);
}

/**
 * The tone is good, bad, warn or plain. Its mark keeps it from resting on colour alone.
 * @param {string} tone @param {string} text
 */
export function badge(tone, text) {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {Maybe<Caveat[]>} caveats */
export function caveatMark(caveats) {
  return !!caveats?.length &&
    h("span", { class: "mark warn", title: caveats.map(({ kind }) => kind).join(", ") }, " !");
}

/** @param {string} label @param {string} value @param {Child} [detail] */
export function tile(label, value, detail) {
  return h("div", { class: "tile" }, h("dt", {}, label), h("dd", {}, value),
    detail && h("dd", { class: "note" }, detail));
}

/**
 * @param {string} label @param {string[]} choices @param {string} chosen
 * @param {(choice: string) => void} changed
 */
export function picker(label, choices, chosen, changed) {
  /** @type {HTMLSelectElement} */
  const select = h("select", { name: label, onchange: () => changed(select.value) },
    choices.map((value) => h("option", { value, selected: value === chosen }, value)));
  return choices.length > 1 && h("label", {}, label, select);
}

/** @param {string} label @param {string} value @param {(text: string) => void} changed */
export function searchField(label, value, changed) {
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, value,
    oninput: () => changed(input.value) });
  return input;
}

/**
 * The first few, and a button for more.
 * @param {(() => Child)[]} makers @param {number} count
 */
export function firstFew(makers, count) {
  const rest = makers.slice(count);
  /** @type {HTMLElement} */
  const more = h("button", { class: "more",
    onclick: () => more.replaceWith(firstFew(rest, 200)) }, `Show more (${rest.length})`);
  return h("div", {}, makers.slice(0, count).map((make) => make()), rest.length > 0 && more);
}

const tip = h("div", { class: "tip", role: "status", hidden: true });

/**
 * At a point of the window.
 * @param {number} x @param {number} y @param {Child[]} lines
 */
export function showTip(x, y, ...lines) {
  fill(tip, lines.map((line) => line && h("div", {}, line)));
  if (!tip.isConnected) document.body.append(tip);
  tip.hidden = false;
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const fitsBelow = y + tip.offsetHeight + 24 < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(x + 12, room))}px`;
  tip.style.top = `${fitsBelow ? y + 18 : y - tip.offsetHeight - 18}px`;
}

export function hideTip() {
  tip.hidden = true;
}

/**
 * Drawn at its real width, so that text keeps its size on any screen.
 * @param {number} height @param {(width: number) => Child} draw
 */
export function resizing(height, draw) {
  const holder = h("div", { class: "chart", style: `height:${height}px` });
  new ResizeObserver(() => holder.clientWidth && fill(holder, draw(holder.clientWidth)))
    .observe(holder);
  return holder;
}
