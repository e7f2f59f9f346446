// The pane that draws a struct, a cache line to a row, and the layouts that would be faster.

const LINE_BYTES = 64;
const MOST_LINKS = 3; // to the code, for one field
const MOST_GROUPS = 6;
const MOST_LINES_OF_FIELD = 3; // the middle of a longer one is left out

/** @typedef {{offset: number, size: number, field?: LayoutField}} Block A field or a hole. */

/**
 * @param {number} site
 * @returns {string} The id of the entry to open beside the site's code.
 */
function entryAt(site) {
  const leads = (/** @type {Entry} */ entry) => entry.hotspot?.parts.some((part) => part.site === site);
  return ([...entryOfId.values()].find(leads) ?? shown.entry)?.id ?? "";
}

/**
 * @param {Block} block
 * @param {number} line
 * @param {number} hottest The largest share of any field.
 * @returns {HTMLElement} The part of the block that is in that cache line.
 */
function makeBlock({ offset, size, field }, line, hottest) {
  const start = Math.max(offset - line * LINE_BYTES, 0);
  const end = Math.min(offset + size - line * LINE_BYTES, LINE_BYTES);
  const site = field?.instructions.at(0)?.site;
  const block = site === undefined ? make("span", field?.name) : linked(make("a", field?.name), entryAt(site), site);
  const blame = field?.share ? `, ${percent(field.share)} of the blame` : "";
  block.classList.toggle("hole", !field);
  block.classList.toggle("used", Boolean(field?.threads.length));
  block.style.gridColumn = `${start + 1} / ${end + 1}`;
  block.style.setProperty("--heat", `${field?.share ? field.share / hottest : 0}`);
  block.title = printable(`${field?.name ?? "hole"}: ${figure(size)} bytes at offset ${offset}${blame}`);
  return block;
}

/**
 * @param {Block[]} blocks
 * @returns {number[]} The cache lines to draw, in order.
 */
function linesOf(blocks) {
  const lines = blocks.flatMap(({ offset, size }) => {
    const [first, last] = [offset, offset + size - 1].map((byte) => Math.floor(byte / LINE_BYTES));
    const count = last - first + 1;
    return count > MOST_LINES_OF_FIELD ? [first, last] : Array.from({ length: count }, (_, index) => first + index);
  });
  return [...new Set(lines)].sort((one, other) => one - other);
}

/**
 * @param {Layout} layout
 * @param {Block[]} all
 * @returns {HTMLElement}
 */
function makePicture(layout, all) {
  const blocks = all.filter(({ size }) => size > 0);
  const hottest = layout.fields.reduce((most, { share }) => Math.max(most, share), 0);
  const picture = make("div.picture");
  linesOf(blocks).forEach((line, index, lines) => {
    const skipped = index ? line - lines[index - 1] - 1 : 0;
    const inLine = blocks.filter(({ offset, size }) => offset < (line + 1) * LINE_BYTES && offset + size > line * LINE_BYTES);
    if (skipped) picture.append(make("span"), make("span.faint.skipped", `${figure(skipped)} more cache lines`));
    picture.append(
      make("span.faint", `+${line * LINE_BYTES}`),
      make("div.cache-line", ...inLine.map((block) => makeBlock(block, line, hottest))),
    );
  });
  return picture;
}

/**
 * @param {string[]} titles
 * @param {number} figures How many of the columns, from the left, hold figures.
 * @param {Child[][]} rows
 * @returns {HTMLElement}
 */
function makeTable(titles, figures, rows) {
  /** @type {(tag: string, cells: Child[]) => HTMLElement} */
  const makeRow = (tag, cells) => make("tr", ...cells.map((cell, index) => make(index < figures ? tag : `${tag}.words`, cell)));
  return make("table", make("thead", makeRow("th", titles)), make("tbody", ...rows.map((row) => makeRow("td", row))));
}

/**
 * @param {{site: number, label: string}[]} sites
 * @returns {HTMLElement} A link to each of the first few lines of source.
 */
function makeSiteLinks(sites) {
  const lines = sites.filter(({ label }, index) => sites.findIndex((other) => other.label === label) === index);
  return make("code", ...lines.slice(0, MOST_LINKS).map(({ site, label }) => linked(make("a", label), entryAt(site), site)));
}

/**
 * @param {Layout} layout
 * @returns {HTMLElement}
 */
function makeFieldTable({ fields }) {
  const rows = fields.filter(({ threads }) => threads.length).map((field) => [
    ...[field.offset, field.size, field.cache_line, field.reads, field.writes, field.threads.length].map(figure),
    percent(field.share),
    make("code", field.name, make("span.faint", `  ${field.type}`)),
    makeSiteLinks(field.instructions),
  ]);
  return makeTable(["offset", "size", "line", "reads", "writes", "threads", "blame", "field", "code"], 7, rows);
}

/**
 * @param {Layout} layout
 * @returns {HTMLElement}
 */
function makeGroupTable({ groups, fields }) {
  const rows = groups.slice(0, MOST_GROUPS).map((group) => [
    percent(group.miss_share),
    percent(group.visits),
    group.bytes.toFixed(0),
    group.cache_lines.toFixed(1),
    make("code", group.fields.map((index) => fields[index].name).join(", ")),
  ]);
  return makeTable(["misses", "visits", "bytes", "lines", "fields used together"], 4, rows);
}

/**
 * @param {Layout} layout
 * @param {LayoutPlan} plan
 * @returns {Child[]}
 */
function makePlan(layout, { gains, predicted_saving: saving, change, parts }) {
  if (!gains) return [make("p.faint", `No gain predicted: ${change}.`)];
  return [
    make("h3", make("span.badge.saving", `predicted to save ${percent(saving)}`), `${change}.`),
    ...parts.map(({ fields }) => makePicture(layout, fields.map(({ field, offset }) => (
      { offset, size: layout.fields[field].size, field: layout.fields[field] }
    )))),
  ];
}

/**
 * @param {string} type
 * @returns {Child} A button that opens the struct in this pane.
 */
function makeLayoutButton(type) {
  const index = report.layouts.findIndex((layout) => layout.type === type);
  return index >= 0 && clickable(make("button.see-layout", `See the layout of ${type}`), () => go({ pane: "layout", type: `${index}` }));
}

function showLayout() {
  const layout = report.layouts[Number(state.type)];
  const choices = [...report.layouts.entries()].sort(([, one], [, other]) => other.share - one.share).map(([index, each]) => {
    const button = make("button.action.clipped", `${percent(each.share)} ${each.type}`);
    button.setAttribute("aria-pressed", `${each === layout}`);
    return clickable(button, () => go({ pane: "layout", type: `${index}` }));
  });
  const { type, size, fields, holes, groups, plans, allocations } = layout;
  const blame = `${percent(layout.miss_share)} for misses, and ${percent(layout.contention_share)} for lines that threads share`;
  fill(
    byId("layout"),
    choices.length > 1 && make("div.types", ...choices),
    make("h2", type),
    make("p.facts", `${figure(size)} bytes. It has ${percent(layout.share)} of the blame: ${blame}. Click a field to see its code.`),
    makePicture(layout, [...fields.map((field) => ({ offset: field.offset, size: field.size, field })), ...holes]),
    makeFieldTable(layout),
    allocations.length > 0 && make("p", "Allocated in ", makeSiteLinks(allocations)),
    groups.length > 0 && makeGroupTable(layout),
    ...plans.flatMap((plan) => makePlan(layout, plan)),
  );
}
