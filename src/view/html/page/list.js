// The lists beside the code: findings and roll-ups, narrowed by the search.

const METER_WIDTH = 44;

/**
 * @typedef {object} Item
 * @property {string} fragment Its link.
 * @property {number} share
 * @property {number} cause
 * @property {string} name
 * @property {string} aside
 * @property {string} detail
 * @property {string} words Further text that a search looks through.
 * @property {?Finding} finding
 * @property {number} site
 */

/** @typedef {{title: string, items: Item[]}} Tab */

/**
 * @param {Finding} finding
 * @returns {Item}
 */
function itemOfFinding(finding) {
  const { rank, share, cause, culprits, source, explanation, inlinedInto } = finding;
  const { site, label, text } = culprits[0];
  return {
    fragment: `#finding-${rank}`,
    name: report.causes[cause].title,
    aside: `${savingWords(finding)} #${rank}`,
    detail: label,
    words: [text, source, explanation, codeOfSite.get(site)?.name, ...inlinedInto].join(" "),
    share,
    cause,
    finding,
    site,
  };
}

/**
 * @param {number} site
 * @returns {number} The most executed one of its function.
 */
function busiestSite(site) {
  const rows = codeOfSite.get(site)?.rows;
  return rows?.reduce((most, row) => ((row[9] ?? 0) > (most[9] ?? 0) ? row : most))[0] ?? site;
}

/**
 * @param {string} title
 * @param {"function" | "line" | "loop" | "thread"} kind
 * @returns {Tab}
 */
function tabOfRollup(title, kind) {
  const items = report[kind].map(({ label, detail, site, raw, share, cause }, index) => ({
    fragment: `#${kind}-${index + 1}`,
    name: label,
    aside: report.onlyCounts ? "" : `raw ${percent(raw)}`,
    detail: detail ?? (share && !report.onlyCounts ? `mainly ${report.causes[cause].title}` : ""),
    words: "",
    finding: null,
    share,
    cause,
    site: report.onlyCounts && kind === "function" ? busiestSite(site) : site,
  }));
  return { title, items };
}

/** @type {Tab[]} */
const tabs = [
  { title: "Findings", items: report.findings.map(itemOfFinding) },
  tabOfRollup("Functions", "function"),
  tabOfRollup("Lines", "line"),
  tabOfRollup("Loops", "loop"),
  tabOfRollup("Threads", "thread"),
];

/**
 * @param {Tab} tab
 * @returns {Item[]} Those that hold every word of the search.
 */
function matchingItems(tab) {
  const typed = /** @type {HTMLInputElement} */ (byId("search")).value.toLowerCase().split(/\s+/);
  return tab.items.filter(({ name, detail, words, cause }) => {
    const text = `${name} ${detail} ${words} ${report.causes[cause].id}`.toLowerCase();
    return typed.every((word) => text.includes(word));
  });
}

/**
 * @param {Item} item
 * @param {number} largestShare
 * @returns {HTMLElement}
 */
function makeItem({ fragment, share, cause, name, aside, detail, finding }, largestShare) {
  const element = make(
    "a.item",
    make("span.share", percent(share)),
    make("span.name", make("span.dot"), make("span.clipped.by-end", make("bdi", name)), make("span.faint", aside)),
    sized(make("span.meter"), (METER_WIDTH * share) / largestShare),
    make(finding ? "code.faint.clipped.by-end" : "code.faint.clipped", make("bdi", detail)),
  );
  element.title = `${printable(name)}\n${printable(detail)}`;
  return coloured(linked(element, fragment), cause);
}

/** @param {Tab} tab */
function showList(tab) {
  const items = matchingItems(tab);
  const leftOut = tab === tabs[0] ? report.findingCount - tab.items.length : 0;
  [...byId("tabs").children].forEach((button, index) => {
    button.setAttribute("aria-selected", `${tabs[index] === tab}`);
  });
  fill(
    byId("list"),
    ...items.map((item) => makeItem(item, tab.items[0].share)),
    !items.length && make("p", tab.items.length ? "Nothing matches." : "None in this profile."),
    leftOut > 0 && make("p", `${figure(leftOut)} more are not in this report.`),
  );
}

/** @param {?Item} item */
function markCurrent(item) {
  for (const element of byId("list").querySelectorAll(".item")) {
    const current = element.getAttribute("href") === item?.fragment;
    element.setAttribute("aria-current", `${current}`);
    if (current) element.scrollIntoView({ block: "nearest" });
  }
}
