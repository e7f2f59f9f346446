// Starts the page, and draws it anew whenever its state changes.

const search = /** @type {HTMLInputElement} */ (byId("search"));
const coldBox = /** @type {HTMLInputElement} */ (byId("cold"));
const isStacked = matchMedia("(max-width: 900px)"); // as in page.css
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const panes = [
  { id: "code", title: "Code", exists: lists.length > 0 },
  { id: "flame", title: "Flame graph", exists: report.flame.length > 1 && report.leadsWithHotspots },
  { id: "layout", title: "Data layout", exists: report.layouts.length > 0 },
  { id: "ledger", title: "Exact counts", exists: Boolean(report.ledger) },
].filter(({ exists }) => exists);

/** @type {{list: ?List, entry: ?Entry, pane: string, code: ?CodePane}} What the state comes to. */
const shown = { list: null, entry: null, pane: "", code: null };

/** @returns {boolean} Whether the state names something that this report lacks. */
function isBadLink() {
  const { entry, site, list, cause, thread, pane, zoom, type } = state;
  return Boolean(
    (entry && !entryOfId.has(entry)) ||
      (site && !instructionOfSite.has(Number(site))) ||
      (list && !lists.some(({ id }) => id === list)) ||
      (cause && !report.causes.some(({ id }) => id === cause)) ||
      (thread && !report.thread[Number(thread) - 1]) ||
      (zoom && !report.flame[Number(zoom)]) ||
      (type && !report.layouts[Number(type)]) ||
      (pane && !panes.some(({ id }) => id === pane)),
  );
}

/** @returns {?List} The one asked for, unless a search or a filter leaves only others any entries. */
function chooseList() {
  const asked = lists.find(({ id }) => id === state.list);
  const usual = lists.find(({ id }) => id === entryOfId.get(state.entry)?.list) ?? lists.at(0);
  if (asked || !usual || matching(usual).length) return asked ?? usual ?? null;
  return lists.find((list) => matching(list).length) ?? usual;
}

function showPane() {
  const { entry } = shown;
  const opensLedger = report.onlyCounts && !state.entry;
  const opensLayout = report.opensLayout && !state.entry;
  shown.pane = state.pane || (opensLayout ? "layout" : opensLedger ? "ledger" : "code");
  markTab("pane-tabs", shown.pane);
  for (const { id } of panes) byId(id).hidden = id !== shown.pane;
  byId("card").hidden ||= shown.pane !== "code";
  byId("code").hidden ||= !entry;
  shown.code = null;
  if (shown.pane === "flame") showFlame();
  if (shown.pane === "layout") showLayout();
  if (!entry || shown.pane !== "code") return;
  const site = state.site ? Number(state.site) : siteOf(entry);
  shown.code = new CodePane(codeOf(site), findingCardOf(entry), site);
}

function render() {
  const isBad = isBadLink();
  const theme = state.theme || (prefersDark.matches ? "dark" : "light");
  document.documentElement.classList.toggle("dark", theme === "dark");
  search.value = state.search;
  coldBox.checked = Boolean(state.cold);
  byId("bad-link").hidden = !isBad;
  if (isBad) {
    fill(byId("bad-link"), `This report has nothing at ${location.hash}. The link may be of another.`);
    state = { ...parseFragment(""), theme: state.theme };
  }
  shown.list = chooseList();
  shown.entry = isBad ? null : entryOfId.get(state.entry) ?? (shown.list && matching(shown.list).at(0)) ?? null;
  showCauses();
  showFilters();
  if (shown.list) showList(shown.list);
  showCard(shown.entry);
  showPane();
}

/**
 * @param {Entry | undefined} entry
 * @param {(change: Partial<State>) => void} change
 */
function openEntry(entry, change) {
  if (entry) change({ entry: entry.id, site: "", list: "", pane: "" });
}

/** @param {number} step */
function move(step) {
  const entries = shown.list ? matching(shown.list) : [];
  const hadFocus = byId("list").contains(document.activeElement);
  openEntry(entries[entries.findIndex((entry) => entry === shown.entry) + step], adjust);
  if (hadFocus) [...byId("list").querySelectorAll("a")].find((item) => item.tabIndex === 0)?.focus();
}

/** @param {string} list */
function switchList(list) {
  adjust({ list, entry: shown.entry?.id ?? "", pane: state.pane || (shown.pane === "code" ? "" : shown.pane) });
}

/** @type {Record<string, () => void>} */
const keys = {
  j: () => move(1),
  k: () => move(-1),
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  c: () => coldBox.click(),
  f: () => panes.some(({ id }) => id === "flame") && go({ pane: shown.pane === "flame" ? "" : "flame" }),
  t: () => byId("theme").click(),
  "/": () => search.select(),
  Escape: () => {
    search.blur();
    adjust(state.search ? { search: "" } : { cause: "", thread: "" });
  },
  ...Object.fromEntries(lists.map(({ id }, index) => [index + 1, () => switchList(id)])),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {Element} */ (event.target);
  const isTyping = target === search && event.key.length === 1;
  const isScrolling = Boolean(target.closest?.("main")) && event.key.startsWith("Arrow");
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping || isScrolling) return;
  if (target === search && event.key === "Enter") {
    search.blur();
    openEntry(shown.list ? matching(shown.list).at(0) : undefined, go);
  } else if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
}

/**
 * A link names only an entry and a site. Following it keeps the filters and the theme.
 * @param {MouseEvent} event
 */
function onClick(event) {
  const link = /** @type {Element} */ (event.target).closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { entry, site } = parseFragment(link.getAttribute("href") ?? "");
  event.preventDefault();
  go({ entry, site, list: entry === shown.entry?.id ? state.list : "", pane: "" });
  if (isStacked.matches) byId(site ? "panes" : "main").scrollIntoView();
}

function listen() {
  const otherTheme = () => (document.documentElement.classList.contains("dark") ? "light" : "dark");
  clickable(byId("theme"), () => adjust({ theme: otherTheme() }));
  clickable(byId("back"), () => search.scrollIntoView());
  coldBox.addEventListener("change", () => adjust({ cold: coldBox.checked ? "1" : "" }));
  search.addEventListener("input", () => adjust({ search: search.value, entry: "", site: "", list: "" }));
  byId("scroller").addEventListener("scroll", () => shown.code?.follow());
  byId("frames").addEventListener("keydown", onFlameKey);
  addEventListener("resize", () => shown.code?.arrange());
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  addEventListener("hashchange", () => {
    state = parseFragment(location.hash);
    render();
  });
}

function start() {
  const { classList, style } = document.documentElement;
  style.setProperty("--row-height", `${ROW_HEIGHT}px`);
  classList.toggle("only-counts", report.onlyCounts);
  byId("runs-title").hidden = !report.counted;
  if (report.onlyCounts) fill(byId("blame-title"), "share");
  byId("ledger").textContent = report.ledger;
  byId("pane-tabs").hidden = panes.length < 2;
  addTabs("tabs", lists, switchList);
  addTabs("pane-tabs", panes, (pane) => go({ pane }));
  fill(byId("last-key"), `${lists.length}`);
  fill(byId("list"), make("p", "This profile has no samples."));
  showHeading();
  listen();
  render();
  if (isStacked.matches && (state.entry || state.pane)) byId("main").scrollIntoView();
}

start();
