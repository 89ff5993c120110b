// All that a view shows follows from the part of the address after "#", so each has a link. The
// history also keeps how far each view was scrolled, so that Back returns to the same place.

/** @typedef {Record<string, string | string[]>} Changes */

export function route() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Record<string, string>} [values] */
export function linkTo(values) {
  return `#${new URLSearchParams(values)}`;
}

/**
 * The present address with these changes. An empty value is removed.
 * @param {Changes} changes
 */
export function linkWith(changes) {
  const values = route();
  for (const [key, value] of Object.entries(changes)) {
    values.delete(key);
    for (const item of Array.isArray(value) ? value : [value].filter(Boolean))
      values.append(key, item);
  }
  return `#${values}`;
}

/**
 * Records a change that the view has already made.
 * @param {Changes} changes
 */
export function remember(changes) {
  history.replaceState(history.state, "", linkWith(changes));
}

export function rememberPlace() {
  history.replaceState({ scrolled: scrollY }, "");
}

/**
 * The same, as a step that Back undoes.
 * @param {Changes} changes
 */
export function advance(changes) {
  if (linkWith(changes) === linkWith({})) return;
  rememberPlace();
  history.pushState(history.state, "", linkWith(changes));
}

/**
 * The address's choice if it is among these, and else the first.
 * @param {string} key @param {string[]} choices
 */
export function routeChoice(key, choices) {
  return choices.find((choice) => choice === route().get(key)) ?? choices[0];
}
