// The card above the code, which describes the open entry.

const MOST_CARD_CAUSES = 5;
const MOST_THREAD_FUNCTIONS = 6;

/**
 * @param {[cause: number, share: number][]} causes
 * @returns {HTMLElement}
 */
function makeLegend(causes) {
  const parts = causes.slice(0, MOST_CARD_CAUSES).map(([cause, share]) => (
    coloured(make("span", make("span.dot"), report.causes[cause].title, make("b", percent(share))), cause)
  ));
  return make("p.legend", ...parts);
}

/**
 * @param {Entry} entry
 * @returns {Child} What its share is made of, since its title names only the main cause.
 */
function makeCauses(entry) {
  const causes = causesOf(entry, { cause: "", thread: state.thread });
  return causes.length > (entry.list === "finding" ? 1 : 0) && makeLegend(causes);
}

/**
 * @param {Entry} thread
 * @returns {Child[]} The card's two columns.
 */
function makeThreadColumns(thread) {
  const filter = filterOfThread(thread);
  const functions = ranked(functionList, filter).slice(0, MOST_THREAD_FUNCTIONS).map((entry) => (
    makeMention("member", percent(shareOf(entry, filter)), siteOf(entry, filter), entry.name)
  ));
  const narrow = make("button.action", "Narrow every list to this thread");
  return [
    make("div.mentions", ...functions),
    make("p", clickable(narrow, () => go({ ...filter, entry: "", site: "", list: "", search: "" }))),
  ];
}

/**
 * @param {Entry} entry
 * @returns {Child[]}
 */
function makeColumns(entry) {
  if (entry.list === "hotspot") return makeHotspotColumns(entry);
  if (entry.list === "finding") return makeFindingColumns(entry);
  if (entry.list === "thread") return makeThreadColumns(entry);
  return [entry.detail && make(entry.list === "line" ? "code.source" : "p", entry.detail)];
}

/** @param {?Entry} entry */
function showCard(entry) {
  byId("card").hidden = !entry;
  if (!entry) return;
  const { title, detail } = itemWords(entry);
  const cause = mainCauseOf(entry);
  const heading = make(
    "h2",
    make("span.share", percent(shareOf(entry))),
    make("span", title),
    isNarrowed() && make("span.badge", `of ${percent(entry.share)} in all`),
    ...makeBadges(entry),
    Boolean(entry.number) && make("code", detail),
  );
  byId("card").dataset.cause = cause === undefined ? "" : report.causes[cause].id;
  fill(byId("card"), heading, makeCauses(entry), ...makeColumns(entry));
}
