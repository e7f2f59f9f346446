// The top of the page: what was profiled, the warnings, and the time by cause.

const LEAST_LEGEND_SHARE = 0.005;

function showHeading() {
  const { title, summary, pauses, command, unnamed, warnings } = report;
  document.title = `${printable(title)} - unskid`;
  fill(byId("title"), title);
  byId("title").title = printable(command ?? "");
  fill(byId("summary"), pauses ? `${summary}. ${pauses}` : summary);
  fill(byId("overview"), report.overview);
  fill(byId("warnings"), ...[unnamed, ...warnings].map((warning) => warning && make("li", warning)));
  byId("warnings").hidden = !byId("warnings").firstChild;
}

/**
 * @param {HTMLElement} label Its part of the legend.
 * @param {string} title
 * @param {number} share
 * @param {string} causeId
 */
function addCause(label, title, share, causeId) {
  const slice = make("span");
  fill(label, make("span.dot"), title, make("b", percent(share)));
  slice.dataset.cause = label.dataset.cause = causeId;
  slice.style.flexGrow = `${1000 * share}`;
  slice.title = `${title} ${percent(share)}`;
  byId("cause-bar").append(slice);
  if (share >= LEAST_LEGEND_SHARE || causeId === state.cause) byId("cause-legend").append(label);
}

/**
 * Narrows the lists, and opens the largest entry that is left.
 * @param {Partial<Filter>} change
 */
function narrowTo(change) {
  go({ ...change, entry: "", site: "", list: shown.list?.id ?? "" });
}

function showCauses() {
  const ofThread = { cause: "", thread: state.thread };
  const thread = report.thread[Number(state.thread) - 1];
  const focused = byId("cause-legend").querySelector(":focus")?.getAttribute("data-cause");
  fill(byId("cause-bar"));
  fill(byId("cause-legend"));
  for (const row of ranked(makeList("cause", "", report.cause), ofThread)) {
    const { id, title } = report.causes[Number(row.key)];
    const button = clickable(make("button"), () => narrowTo({ cause: state.cause === id ? "" : id }));
    button.setAttribute("aria-pressed", `${state.cause === id}`);
    addCause(button, title, shareOf(row, ofThread), id);
    if (id === focused) button.focus();
  }
  if (report.unattributed && !thread) addCause(make("span"), "unattributed", report.unattributed, "");
}

function showFilters() {
  const cause = report.causes.find(({ id }) => id === state.cause);
  const thread = report.thread[Number(state.thread) - 1];
  /** @type {(title: string, change: Partial<Filter>) => HTMLElement} */
  const chip = (title, change) => clickable(make("button.action", `Only ${title} \u00d7`), () => narrowTo(change));
  fill(
    byId("filters"),
    cause && chip(cause.title, { cause: "" }),
    thread && chip(thread.name, { thread: "" }),
  );
}
