// The tabs, and the chosen list beside the code.

const METER_WIDTH = 44;
const ITEMS_AT_ONCE = 200;

/**
 * @param {Entry} entry
 * @returns {{title: string, aside: string, detail: string}}
 */
function itemWords(entry) {
  const { name, detail, raw, number } = entry;
  const cause = mainCauseOf(entry);
  const causeTitle = cause === undefined ? "" : report.causes[cause].title;
  if (number) {
    const title = (!isNarrowed() && entry.title) || causeTitle;
    return { title, aside: `${savingWordsOf(entry)} #${number}`, detail: name };
  }
  return {
    title: name,
    aside: report.onlyCounts || isNarrowed() || raw === undefined ? "" : `raw ${percent(raw)}`,
    detail: detail ?? (state.cause ? causeTitle : causeTitle && `mainly ${causeTitle}`),
  };
}

/**
 * @param {Entry} entry
 * @param {number} largestShare
 * @returns {HTMLElement}
 */
function makeItem(entry, largestShare) {
  const { title, aside, detail } = itemWords(entry);
  const [share, cause] = [shareOf(entry), mainCauseOf(entry)];
  const item = make(
    "a.item",
    make("span.share", percent(share)),
    make("span.name", make("span.dot"), make("span.title", title), make("span.faint", aside)),
    sized(make("span.meter"), (METER_WIDTH * share) / largestShare),
    make(entry.number ? "code.faint" : "code.faint.clipped", detail),
    entry.list === "hotspot" && entry.detail && make("code.source.clipped", entry.detail),
  );
  item.dataset.share = `${share}`;
  return linked(cause === undefined ? item : coloured(item, cause), entry.id);
}

/** @returns {Child} The text report's words on a profile that no few hotspots explain. */
function makeFlatness() {
  const [verdict, ...levels] = report.flatness?.trim().split("\n") ?? [];
  return verdict && make("details.flatness", make("summary", verdict), ...levels.map((level) => make("p", level)));
}

/**
 * @param {List} list
 * @param {Entry[]} entries
 * @param {number} length How many of them to show.
 */
function showItems(list, entries, length) {
  const largestShare = entries.reduce((most, entry) => Math.max(most, shareOf(entry)), Number.MIN_VALUE);
  const more = make("button.more", `Show more of ${figure(entries.length)}`);
  const leftOut = report.leftOut[list.id];
  const nothing = state.search
    ? "Nothing in this list matches. Code that has no samples or counts is not in the report."
    : "Nothing in this list has any of that blame.";
  fill(
    byId("list"),
    list === hotspotList && !isNarrowed() && !state.search && makeFlatness(),
    ...entries.slice(0, length).map((entry) => makeItem(entry, largestShare)),
    entries.length > length && clickable(more, () => {
      showItems(list, entries, 2 * length);
      markCurrent(false);
    }),
    !entries.length && make("p", nothing),
    leftOut > 0 && make("p", `${figure(leftOut)} more are not in this page.`),
  );
}

/**
 * Tab stops at one item only, so that the card is next. The keys j and k reach the others.
 * @param {boolean} scrolls
 */
function markCurrent(scrolls) {
  const list = byId("list");
  const items = [...list.querySelectorAll("a")];
  const current = items.find((item) => item.getAttribute("href") === `#${shown.entry?.id}`);
  for (const item of items) {
    item.setAttribute("aria-current", `${item === current}`);
    item.tabIndex = item === (current ?? items[0]) ? 0 : -1;
  }
  if (!current || !scrolls) return;
  const least = current.offsetTop + current.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, least), current.offsetTop);
}

/**
 * @param {string} id Of the element that holds them.
 * @param {{id: string, title: string}[]} choices
 * @param {(id: string) => void} choose
 */
function addTabs(id, choices, choose) {
  for (const choice of choices) {
    const tab = clickable(make("button", choice.title, make("span.count")), () => choose(choice.id));
    tab.setAttribute("role", "tab");
    tab.dataset.id = choice.id;
    byId(id).append(tab);
  }
}

/**
 * @param {string} id Of the element that holds them.
 * @param {string | undefined} chosen
 */
function markTab(id, chosen) {
  for (const tab of byId(id).querySelectorAll("button")) {
    tab.setAttribute("aria-selected", `${tab.dataset.id === chosen}`);
  }
}

/** @param {List} list */
function showList(list) {
  const entries = matching(list);
  const position = entries.findIndex((entry) => entry === shown.entry);
  const key = JSON.stringify([list.id, state.cause, state.thread, state.search]);
  markTab("tabs", list.id);
  // Items are kept where possible, and with them the keyboard's focus.
  if (byId("list").dataset.key !== key || position >= byId("list").querySelectorAll("a").length) {
    byId("list").dataset.key = key;
    byId("list").scrollTop = 0;
    showItems(list, entries, position + ITEMS_AT_ONCE);
    byId("tabs").querySelectorAll(".count").forEach((count, index) => {
      fill(count, state.search && figure(matching(lists[index]).length));
    });
  }
  markCurrent(true);
}
