// The parts of a card that explain one hotspot.

// A hotspot with so much of a finding shows where all of that finding's samples land.
const WHOLE_PART = 0.95;
const LEAST_HOTSPOT_PART = 0.05; // of the hotspot, for a further culprit or caller

/**
 * @param {Entry} entry
 * @returns {?FindingCard} That of a finding, or of the one that explains a hotspot.
 */
function findingCardOf({ card, hotspot }) {
  const main = hotspot?.hasCulprit ? entryOfId.get(`finding-${hotspot.parts[0].finding}`) : null;
  return card ?? main?.card ?? null;
}

/**
 * @param {HotspotPart} part
 * @param {number} home
 * @returns {HTMLElement}
 */
function makePartMention({ finding, cause, site, share }, home) {
  const part = `${percent(share)} ${report.causes[cause].title}`;
  const mention = makeMention("culprit", part, site, ...makeInstructionWords(site, home));
  return entryOfId.has(`finding-${finding}`) ? linked(mention, `finding-${finding}`, site) : mention;
}

/**
 * @param {Entry} entry
 * @param {HotspotCard} hotspot
 * @returns {HTMLElement}
 */
function makeHotspotMentions(entry, { parts, callers, lockLines }) {
  const card = findingCardOf(entry);
  const home = entry.ownSite ?? entry.site;
  const whole = card && parts[0].share >= WHOLE_PART * Number(entryOfId.get(`finding-${parts[0].finding}`)?.share);
  /** @type {(one: {share: number}, index: number) => boolean} */
  const isLarge = ({ share }, index) => !index || share >= LEAST_HOTSPOT_PART * entry.share;
  return make(
    "div.mentions",
    ...(whole ? makeInstructionMentions(card, home) : []),
    ...parts.filter(isLarge).slice(whole ? 1 : 0).map((part) => makePartMention(part, home)),
    ...lockLines.map(({ site, share, label }) => makeMention("caller", `${percent(share)} locking at`, site, label)),
    ...callers.filter(isLarge).map(({ site, share, label }) => (
      makeMention("caller", `${percent(share)} called from`, site, label)
    )),
  );
}

/**
 * @param {Entry} entry
 * @returns {Child[]} The card's two columns.
 */
function makeHotspotColumns(entry) {
  const { hotspot, detail, number } = entry;
  const counts = findingCardOf(entry)?.counts ?? null;
  const source = detail && make("code.source", detail);
  if (!hotspot) {
    const hint = `This page explains only the larger hotspots. --top ${number} includes this one.`;
    return [make("div.prose", source, make("p.faint", hint))];
  }
  return [
    make("div.prose", source, make("p", hotspot.explanation), ...makeCountsAndVerdict({ ...hotspot, counts })),
    make("div.prose", makeHotspotMentions(entry, hotspot), makeLabelled("Try", hotspot.advice), hotspot.layout && makeLayoutButton(hotspot.layout)),
  ];
}
