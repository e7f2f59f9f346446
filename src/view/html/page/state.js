// What the page shows. All of it stands in the address's fragment, so that every view has a link
// and survives a reload: "#finding-3/site-57?cause=cache-miss&theme=dark".

/**
 * @typedef {object} State An empty member leaves the choice to the page.
 * @property {string} entry The id of the open entry.
 * @property {string} site
 * @property {string} list The id of the list beside it.
 * @property {string} cause The id of the cause that the lists are narrowed to.
 * @property {string} thread Its position in the list of threads, from 1.
 * @property {string} search
 * @property {string} pane The id of the pane under the card.
 * @property {string} zoom The number of the flame graph's widest frame.
 * @property {string} type The number of the struct in the layout pane.
 * @property {string} cold
 * @property {string} theme
 */

const PARAMETERS = /** @type {const} */ ([
  "list", "cause", "thread", "search", "pane", "zoom", "type", "cold", "theme",
]);

/** @type {State} */
let state = parseFragment(location.hash);

/**
 * @param {string} fragment
 * @returns {State}
 */
function parseFragment(fragment) {
  const [path, query] = fragment.slice(1).split("?", 2);
  const [entry, site = ""] = path.split("/site-");
  const given = new URLSearchParams(query);
  const rest = Object.fromEntries(PARAMETERS.map((name) => [name, given.get(name) ?? ""]));
  return /** @type {State} */ ({ entry, site, ...rest });
}

/** @returns {string} */
function formatFragment() {
  const given = PARAMETERS.filter((name) => state[name]).map((name) => [name, state[name]]);
  const query = given.length ? `?${new URLSearchParams(given)}` : "";
  return `#${state.entry}${state.site && `/site-${state.site}`}${query}`;
}

/**
 * Makes a change that the browser's Back button undoes.
 * @param {Partial<State>} change
 */
function go(change) {
  history.pushState(null, "", location.hash || "#");
  adjust(change);
}

/**
 * Makes a change too small for a step in the browser's history.
 * @param {Partial<State>} change
 */
function adjust(change) {
  state = { ...state, ...change };
  history.replaceState(null, "", formatFragment());
  render();
}

/** @returns {boolean} */
function isNarrowed() {
  return Boolean(state.cause || state.thread);
}
