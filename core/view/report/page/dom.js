// Builds elements. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Record<string, Maybe<string | number | boolean | ((event: any) => void)>>} Props */

/**
 * Control characters, and those that would reorder the text after them, are written out.
 * @param {string} text
 */
export function visible(text) {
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

/**
 * Messages mark what to type with backquotes.
 * @param {string} message
 */
export function withCode(message) {
  return message.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", {}, part) : part));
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
 * @param {(choice: string) => void} changed @param {(choice: string) => Child} text
 */
export function picker(label, choices, chosen, changed, text = String) {
  /** @type {HTMLSelectElement} */
  const select = h("select", { name: label, onchange: () => changed(select.value) },
    choices.map((value) => h("option", { value, selected: value === chosen }, text(value))));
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
 * @param {(() => Child)[]} makers @param {number} count @returns {HTMLElement}
 */
export function firstFew(makers, count) {
  const rest = makers.slice(count);
  function showMore() {
    const next = firstFew(rest, 200);
    more.replaceWith(next);
    next.focus({ preventScroll: true });
  }
  const more = h("button", { class: "more", onclick: showMore }, `Show more (${rest.length})`);
  return h("div", { tabindex: -1 }, makers.slice(0, count).map((make) => make()),
    rest.length > 0 && more);
}

/** @param {string} what @param {unknown} error */
export function cannotShow(what, error) {
  return h("p", { class: "finding bad" },
    withCode(`This ${what} cannot be shown: ${/** @type {Error} */ (error).message}.`));
}

/** @type {Map<Element, Promise<unknown>>} the latest request of each holder that is waiting */
const waiting = new Map();

/**
 * Draws into `holder` once the data is there, unless something else was asked for meanwhile.
 * @template T
 * @param {Element} holder @param {string} what @param {Promise<T>} data
 * @param {(data: T) => void} draw
 */
export async function later(holder, what, data, draw) {
  const wanted = () => waiting.get(holder) === data && holder.isConnected;
  waiting.set(holder, data);
  holder.ariaBusy = "true";
  try {
    const loaded = await data;
    if (wanted()) draw(loaded);
  } catch (error) {
    if (wanted()) fill(holder, cannotShow(what, error));
  }
  if (waiting.get(holder) !== data) return;
  waiting.delete(holder);
  holder.ariaBusy = null;
}

/** Waits until nothing is left to be drawn later. */
export async function allDrawn() {
  while (waiting.size) await Promise.allSettled(waiting.values());
}

const tip = h("div", { class: "tip", role: "status", hidden: true });
let tipScroll = 0;
// A key that scrolls to a box shows its tip before the scroll is reported.
addEventListener("scroll", ({ target }) =>
  (target !== document || scrollY !== tipScroll) && hideTip(), true);
addEventListener("pointerdown", hideTip, true);
addEventListener("keydown", ({ key }) => (key === "Tab" || key === "Escape") && hideTip());

/**
 * At a point of the window.
 * @param {number} x @param {number} y @param {Child[]} lines
 */
export function showTip(x, y, ...lines) {
  fill(tip, lines.map((line) => line && h("div", {}, line)));
  if (!tip.isConnected) document.body.append(tip);
  tip.hidden = false;
  tipScroll = scrollY;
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
 * A finger leaves as soon as it is lifted, and its tip has yet to be read.
 * @param {PointerEvent} event
 */
export function leaveTip({ pointerType }) {
  if (pointerType === "mouse") hideTip();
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
