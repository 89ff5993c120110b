// All that a view shows follows from the part of the address after "#", so each has a link.

export function route() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Record<string, string>} [values] */
export function linkTo(values) {
  return `#${new URLSearchParams(values)}`;
}

/**
 * Records a change that the view has already made. An empty value is removed.
 * @param {Record<string, string | string[]>} changes
 */
export function remember(changes) {
  const values = route();
  for (const [key, value] of Object.entries(changes)) {
    values.delete(key);
    for (const item of Array.isArray(value) ? value : [value].filter(Boolean))
      values.append(key, item);
  }
  history.replaceState(null, "", `#${values}`);
}

/**
 * The address's choice if it is among these, and else the first.
 * @param {string} key @param {string[]} choices
 */
export function routeChoice(key, choices) {
  return choices.find((choice) => choice === route().get(key)) ?? choices[0];
}
