// Starts the page. The address's fragment says what is shown, so every view has a link.

const LEAST_LEGEND_SHARE = 0.005;
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {{tab: Tab, item: ?Item, pane: ?CodePane, site: number}} */
const shown = { tab: tabs[0], item: null, pane: null, site: 0 };

/** @param {Tab} tab */
function chooseTab(tab) {
  shown.tab = tab;
  showList(tab);
  markCurrent(shown.item);
}

/**
 * @param {?Finding} finding
 * @param {number} site
 */
function showSite(finding, site) {
  const code = codeOfSite.get(site);
  showCard(finding);
  byId("code").hidden = !code;
  shown.site = site;
  shown.pane = code ? new CodePane(code, finding, site) : null;
}

// A fragment is "#finding-2", "#loop-1" and so on, perhaps followed by "/site-57".
function followFragment() {
  const [fragment, site] = location.hash.split("/site-");
  const items = tabs.flatMap((tab) => tab.items);
  const item = items.find((each) => each.fragment === fragment) ?? items.at(0) ?? null;
  const tab = tabs.find((each) => item && each.items.includes(item)) ?? tabs[0];
  shown.item = item;
  if (tab !== shown.tab || !byId("list").firstChild) chooseTab(tab);
  else markCurrent(item);
  showSite(item?.finding ?? null, Number(site ?? item?.site));
}

/** @param {number} step */
function move(step) {
  const items = matchingItems(shown.tab);
  const next = items[items.findIndex((item) => item === shown.item) + step];
  if (!next) return;
  history.replaceState(null, "", next.fragment);
  followFragment();
}

/** @param {string} text */
function searchFor(text) {
  search.value = text;
  chooseTab(shown.tab);
}

/** @type {Record<string, () => void>} */
const keys = {
  j: () => move(1),
  k: () => move(-1),
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  c: () => byId("cold").click(),
  t: () => byId("theme").click(),
  "/": () => search.select(),
  Escape: () => {
    searchFor("");
    search.blur();
  },
  ...Object.fromEntries(tabs.map((tab, index) => [index + 1, () => chooseTab(tab)])),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target === search && event.key.length === 1;
  const isScrolling = event.target === byId("scroller") && event.key.startsWith("Arrow");
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping || isScrolling) return;
  if (event.target === search && event.key === "Enter") {
    search.blur();
    location.hash = matchingItems(shown.tab).at(0)?.fragment ?? location.hash;
  } else if (event.key in keys) {
    event.preventDefault();
    keys[event.key]();
  }
}

/**
 * @param {string} tag
 * @param {string} title
 * @param {number} share
 * @param {string} causeId
 * @returns {HTMLElement} Its entry in the legend.
 */
function addSlice(tag, title, share, causeId) {
  const slice = make("span");
  const entry = make(tag, make("span.dot"), title, make("b", percent(share)));
  slice.dataset.cause = entry.dataset.cause = causeId;
  slice.style.flexGrow = `${1000 * share}`;
  slice.title = `${title} ${percent(share)}`;
  byId("cause-bar").append(slice);
  if (share >= LEAST_LEGEND_SHARE) byId("cause-legend").append(entry);
  return entry;
}

function showCauses() {
  for (const { cause, share } of report.cause) {
    const { id, title } = report.causes[cause];
    addSlice("button", title, share, id).addEventListener("click", () => {
      shown.tab = tabs[0];
      searchFor(search.value === id ? "" : id);
    });
  }
  if (report.unattributed) addSlice("span", "unattributed", report.unattributed, "");
}

function showHeading() {
  const { title, summary, command } = report;
  const warnings = report.unnamed ? [...report.warnings, report.unnamed] : report.warnings;
  const [first, list] = byId("warnings").children;
  document.title = `${printable(title)} - unskid`;
  fill(byId("title"), title);
  byId("title").title = printable(command ?? "");
  fill(byId("summary"), summary);
  byId("warnings").hidden = !warnings.length;
  byId("warnings").toggleAttribute("open", warnings.length === 1);
  fill(first, `${warnings.length} warning${warnings.length === 1 ? "" : "s"}`);
  fill(list, ...warnings.map((warning) => make("li", warning)));
}

function showLedger() {
  byId("ledger").hidden = !report.ledger;
  byId("ledger").children[1].textContent = report.ledger;
}

function showTabs() {
  for (const tab of tabs) {
    const button = byId("tabs").appendChild(make("button", tab.title));
    button.setAttribute("role", "tab");
    button.addEventListener("click", () => chooseTab(tab));
  }
}

function start() {
  const { classList, style } = document.documentElement;
  classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  style.setProperty("--row-height", `${ROW_HEIGHT}px`);
  classList.toggle("only-counts", report.onlyCounts);
  byId("runs-title").hidden = !report.counted;
  if (report.onlyCounts) fill(byId("blame-title"), "of all instructions");
  byId("theme").addEventListener("click", () => classList.toggle("dark"));
  byId("cold").addEventListener("change", () => shown.pane?.arrange(shown.site));
  byId("scroller").addEventListener("scroll", () => shown.pane?.paint());
  search.addEventListener("input", () => chooseTab(shown.tab));
  addEventListener("resize", () => shown.pane?.arrange());
  addEventListener("hashchange", followFragment);
  addEventListener("keydown", onKey);
  showHeading();
  showCauses();
  showLedger();
  showTabs();
  followFragment();
}

start();
