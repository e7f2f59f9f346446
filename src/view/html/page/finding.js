// The parts of a card that explain one finding.

const MOST_MENTIONS = 3;
const LEAST_LANDING_PART = 0.1; // of its finding, for a landing after the first

/** @type {Record<string, string>} */
const EVIDENCE_WORDS = {
  inferred: "Inferred from the samples and the code, with no trace",
  traced: "Traced through the timing model",
  measured: "Measured by an experiment",
};

/**
 * @param {FindingCard} card
 * @returns {SiteShare[]}
 */
function mainLandings({ landings, culprits }) {
  const least = LEAST_LANDING_PART * culprits.reduce((sum, { share }) => sum + share, 0);
  return landings.filter((landing, index) => !index || landing.share >= least);
}

/**
 * @param {string} kind
 * @param {string} part What it has to do with the finding.
 * @param {number} site
 * @param {...Child} what
 * @returns {HTMLElement}
 */
function makeMention(kind, part, site, ...what) {
  const row = make(`a.${kind}`, make("span.part", part), make("code", ...what));
  return linked(row, shown.entry?.id ?? "", site);
}

/**
 * @param {number} site
 * @param {number} home An instruction outside this one's function says where it is.
 * @returns {Child[]}
 */
function makeInstructionWords(site, home) {
  const [, address, text] = instructionOfSite.get(site)?.row ?? [];
  return [
    address && make("span.faint", `${address}  `),
    text || "(code unavailable)",
    codeOf(site) !== codeOf(home) && make("span.faint", `  in ${codeOf(site).label}`),
  ];
}

/**
 * The card names the other end of each dashed arrow of its culprits, however small.
 * @param {FindingCard} card
 * @returns {SiteShare[]}
 */
function toldLandings(card) {
  const main = mainLandings(card).slice(0, MOST_MENTIONS);
  const culprits = new Map(card.culprits.map(({ site, share }) => [site, share]));
  const far = report.flows.filter(([landed, culprit, share]) => (
    share >= LEAST_ARROW_PART * (culprits.get(culprit) ?? Infinity) && codeOf(landed) !== codeOf(culprit)
  ));
  return card.landings.filter((one) => main.includes(one) || far.some(([landed]) => landed === one.site));
}

/**
 * @param {FindingCard} card
 * @param {number} home
 * @returns {HTMLElement[]} The culprit, where its samples land, and the related instructions.
 */
function makeInstructionMentions(card, home) {
  const { culprits, copies, related, acquitted } = card;
  /** @type {(kind: string, part: string, site: number) => HTMLElement} */
  const mention = (kind, part, site) => makeMention(kind, part, site, ...makeInstructionWords(site, home));
  const standing = acquitted ? "acquitted" : culprits[0].share > 0 ? "the culprit" : "the suspect";
  return [
    ...culprits.slice(0, MOST_MENTIONS).map(({ site, share }, index) => {
      const which = index ? `copy ${index + 1} of ${copies}` : standing;
      return mention("culprit", `${which}, ${percent(share)}`, site);
    }),
    ...toldLandings(card).map(({ site, share }) => mention("landing", `${percent(share)} land on`, site)),
    ...related.map(({ site, role }) => mention("related", role, site)),
  ];
}

/**
 * @param {FindingCard} card
 * @returns {Child}
 */
function makeInlining({ ownCall, inlinedInto }) {
  if (!ownCall) return null;
  const { label, source } = ownCall;
  const line = make("p.faint", `inlined into ${label}  `, make("code.source", source));
  line.title = inlinedInto.map(printable).join("\n");
  return line;
}

/**
 * @param {Entry} entry
 * @returns {boolean} A hotspot is not, if changing its whole line or loop saves more than its culprit.
 */
function isAcquitted(entry) {
  const card = findingCardOf(entry);
  return !!card?.acquitted && (!entry.hotspot || entry.hotspot.saving?.high === card.saving?.high);
}

/**
 * @param {Entry} entry
 * @returns {string} Empty if nothing was measured.
 */
function savingWordsOf(entry) {
  const saving = (entry.hotspot ?? entry.card)?.saving;
  if (!saving) return "";
  if (isAcquitted(entry)) return "acquitted";
  const [low, high] = [percent(saving.low), percent(saving.high)];
  if (!saving.low) return `saves \u2264${high}`;
  return low === high ? `saves ${high}` : `saves ${low.slice(0, -1)}\u2013${high}`;
}

/**
 * @param {Entry} entry
 * @returns {Child[]}
 */
function makeBadges(entry) {
  const card = findingCardOf(entry);
  const evidence = (entry.hotspot ?? card)?.evidence;
  const badge = make("span.badge", evidence);
  badge.title = EVIDENCE_WORDS[evidence ?? ""] ?? "";
  return [
    evidence && badge,
    (entry.hotspot ?? card)?.confidence === "low" && make("span.badge", "unsure"),
    savingWordsOf(entry) && make(isAcquitted(entry) ? "span.badge" : "span.badge.saving", savingWordsOf(entry)),
  ];
}

/**
 * @param {string} label
 * @param {?string} sentences
 * @returns {Child}
 */
function makeLabelled(label, sentences) {
  return sentences && make("p", make("b", `${label}: `), sentences);
}

/**
 * @param {Pick<FindingCard, "counts" | "saving" | "verdict">} card
 * @returns {Child[]}
 */
function makeCountsAndVerdict({ allocation, counts, saving, verdict }) {
  return [
    allocation && make("p", allocation),
    counts && make("p", counts),
    makeLabelled(saving ? "Measured" : "Not measured", verdict),
  ];
}

/**
 * @param {Entry} finding
 * @returns {Child[]} The card's two columns.
 */
function makeFindingColumns({ card, callers = [], site, number }) {
  const calls = callers.slice(0, MOST_MENTIONS).map((caller) => (
    makeMention("caller", `${percent(caller.share)} of it called from`, caller.site, caller.label)
  ));
  if (!card) {
    const hint = `This page explains only the larger findings. --top ${number} includes this one.`;
    return [make("p.faint", hint), make("div.mentions", ...calls)];
  }
  return [
    make(
      "div.prose",
      card.source && make("code.source", card.source),
      makeInlining(card),
      make("p", card.explanation),
      ...makeCountsAndVerdict(card),
    ),
    make(
      "div.prose",
      make("div.mentions", ...makeInstructionMentions(card, site), ...calls),
      makeLabelled("Try", card.advice),
    ),
  ];
}
