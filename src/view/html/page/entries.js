// The lists' entries, and which of them the chosen cause, thread and search leave.

/**
 * @typedef {object} EntryExtras
 * @property {string} id "finding-3", "loop-1" and so on.
 * @property {string} list The id of its list.
 * @property {string} [words] All that a search looks through, once one has.
 */

/** @typedef {EntryData & EntryExtras} Entry */
/** @typedef {{id: string, title: string, entries: Entry[]}} List */
/** @typedef {{cause: string, thread: string}} Filter As in State. */

/**
 * @param {string} id
 * @param {string} title
 * @param {EntryData[]} rows
 * @returns {List}
 */
function makeList(id, title, rows) {
  const entries = rows.map((row, index) => ({ ...row, id: `${id}-${row.number ?? index + 1}`, list: id }));
  return { id, title, entries };
}

/** @returns {EntryData[]} Functions that only called others, so that a search finds them too. */
function functionsWithoutSamples() {
  const listed = new Set(report.function.map(({ site }) => codeOf(site)));
  return report.code
    .filter((code) => !listed.has(code) && !code.share && !code.raw)
    .map(({ label, rows }) => ({
      name: label, detail: "no samples of its own", share: 0, site: rows[0][0], slices: [],
    }));
}

const hotspotList = makeList("hotspot", "Hotspots", report.hotspot);
const findingList = makeList("finding", "Findings", report.finding);
const threadList = makeList("thread", "Threads", report.thread);
const functionList = makeList("function", "Functions", [...report.function, ...functionsWithoutSamples()]);

/** @type {List[]} */
const lists = [
  ...(report.leadsWithHotspots ? [hotspotList, findingList] : [findingList]),
  functionList,
  makeList("line", "Lines", report.line),
  makeList("loop", "Loops", report.loop),
  threadList,
  makeList("data", "Data", report.data.some(({ name }) => !/^\[\w+\]$/.test(name)) ? report.data : []),
].filter(({ id, entries }) => entries.length && (id !== "thread" || report.thread.some((row) => row.key !== null)));

/** @type {Map<string, Entry>} */
const entryOfId = new Map(lists.flatMap(({ entries }) => entries).map((entry) => [entry.id, entry]));

/**
 * @param {EntryData} entry
 * @param {Filter} filter
 * @returns {Slice[]}
 */
function slicesOf({ slices }, filter = state) {
  const wanted = report.thread[Number(filter.thread) - 1]?.key;
  return slices.filter(([cause, thread]) => (
    (!filter.cause || report.causes[cause].id === filter.cause) && (!filter.thread || thread === wanted)
  ));
}

/**
 * @param {EntryData} entry
 * @param {Filter} filter
 * @returns {number}
 */
function shareOf(entry, filter = state) {
  if (!filter.cause && !filter.thread) return entry.share;
  return slicesOf(entry, filter).reduce((sum, slice) => sum + slice[2], 0);
}

/**
 * @param {EntryData} entry
 * @param {Filter} filter
 * @returns {[cause: number, share: number][]} Largest first.
 */
function causesOf(entry, filter = state) {
  /** @type {Map<number, number>} */
  const sums = new Map();
  for (const [cause, , share] of slicesOf(entry, filter)) sums.set(cause, (sums.get(cause) ?? 0) + share);
  return [...sums].sort((one, other) => other[1] - one[1]);
}

/**
 * @param {EntryData} entry
 * @returns {number | undefined}
 */
function mainCauseOf(entry) {
  return (isNarrowed() ? undefined : entry.cause) ?? causesOf(entry).at(0)?.[0];
}

/**
 * @param {List} list
 * @param {Filter} filter
 * @returns {Entry[]} Those that the filter leaves some blame, largest first.
 */
function ranked({ entries }, filter = state) {
  if (!filter.cause && !filter.thread) return entries;
  return entries
    .map((entry) => ({ entry, share: shareOf(entry, filter) }))
    .filter(({ share }) => share > 0)
    .sort((one, other) => other.share - one.share)
    .map(({ entry }) => entry);
}

/**
 * @param {Entry} thread
 * @returns {Filter}
 */
function filterOfThread(thread) {
  return { cause: state.cause, thread: `${threadList.entries.indexOf(thread) + 1}` };
}

/**
 * @param {Entry} entry
 * @param {Filter} filter
 * @returns {number} The instruction to open. A thread's is in the function that it spends most in,
 *     and a hotspot whose time is in a library opens at its call.
 */
function siteOf(entry, filter = state) {
  if (entry.list === "thread") {
    const hottest = ranked(functionList, filterOfThread(entry)).at(0);
    return hottest ? siteOf(hottest, filterOfThread(entry)) : entry.site;
  }
  const largest = slicesOf(entry, filter).sort((one, other) => other[2] - one[2]).at(0);
  const site = largest && (filter.cause || filter.thread) ? largest[3] : entry.site;
  return entry.ownSite === undefined || codeOf(site) === codeOf(entry.ownSite) ? site : entry.ownSite;
}

/**
 * @param {Code} code
 * @param {Place[]} places
 * @returns {(?string)[]}
 */
function wordsOfCode(code, places) {
  const files = new Set(places.map(([file]) => (file === null ? null : report.files[file].path)));
  return [code.name, report.objects[code.object].path, ...files];
}

/**
 * @param {Entry} entry
 * @returns {string} Its names, files, callers, instruction and sentences, in lower case.
 */
function wordsOf(entry) {
  const { name, title, detail, site, card, hotspot, list } = entry;
  const callers = entry.callers ?? hotspot?.callers ?? [];
  const code = codeOf(site);
  const [, address, text, place = null] = instructionOfSite.get(site)?.row ?? [];
  const places = place === null ? [] : [code.places[place]];
  return [
    name,
    title,
    detail,
    hotspot?.explanation,
    ...(list === "function" ? [...wordsOfCode(code, code.places), ...code.inlined] : []),
    ...(list === "function" || list === "thread" ? [] : [...wordsOfCode(code, places), places[0]?.[2]]),
    ...(list === "finding" ? [address, text] : []),
    ...(entry.cause === undefined ? [] : Object.values(report.causes[entry.cause])),
    ...callers.flatMap((caller) => [caller.label, codeOf(caller.site).name]),
    ...(card ? [card.explanation, ...card.inlinedInto] : []),
  ].join("\n").toLowerCase();
}

/**
 * @param {List} list
 * @returns {Entry[]} Those to list: the filter leaves them, and they hold every word of the search.
 */
function matching(list) {
  const typed = state.search.toLowerCase().split(/\s+/).filter(Boolean);
  return ranked(list).filter((entry) => typed.every((word) => (entry.words ??= wordsOf(entry)).includes(word)));
}
