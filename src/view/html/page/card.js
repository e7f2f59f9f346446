// The card that tells one finding's story.

const MOST_MENTIONS = 3;
const LEAST_LANDING_PART = 0.1; // of its finding, for a landing after the first

/** @type {Record<string, string>} */
const EVIDENCE_WORDS = {
  inferred: "Inferred from the samples and the code, with no trace",
  traced: "Traced through the timing model",
  measured: "Measured by an experiment",
};

/**
 * @param {Finding} finding
 * @returns {Finding["landings"]}
 */
function mainLandings({ landings, share }) {
  return landings.filter((landing, index) => !index || landing.share >= LEAST_LANDING_PART * share);
}

/**
 * @param {Finding} finding
 * @param {Mention} mention
 * @param {string} kind
 * @param {string} part What it does in the story.
 * @returns {HTMLElement}
 */
function makeMention(finding, { site, label, text }, kind, part) {
  const code = kind === "caller" || !text ? label : text;
  const address = kind !== "caller" && codeOfSite.get(site)?.rows.find((row) => row[0] === site)?.[1];
  const row = make(
    `${codeOfSite.has(site) ? "a" : "div"}.${kind}`,
    make("span.part", part),
    make("code.clipped", address && make("span.faint", `${address}  `), code),
  );
  row.title = printable(label);
  return codeOfSite.has(site) ? linked(row, `#finding-${finding.rank}/site-${site}`) : row;
}

/**
 * @param {Finding} finding
 * @returns {HTMLElement}
 */
function makeCast(finding) {
  /** @type {(all: Finding["culprits"], kind: string, part: (share: string) => string) => Child[]} */
  const leading = (all, kind, part) =>
    all.slice(0, MOST_MENTIONS).map((one) => makeMention(finding, one, kind, part(percent(one.share))));
  const standing = finding.acquitted ? "acquitted" : finding.share > 0 ? "the culprit" : "the suspect";
  return make(
    "div.cast",
    ...leading(finding.culprits, "culprit", (share) => `${standing}, ${share}`),
    ...leading(mainLandings(finding), "landing", (share) => `${share} land on`),
    ...finding.related.map((one) => makeMention(finding, one, "related", one.role)),
    ...leading(finding.callers, "caller", (share) => `${share} of it called from`),
  );
}

/**
 * @param {Finding} finding
 * @returns {Child}
 */
function makeInlining({ ownCall, inlinedInto }) {
  if (!ownCall) return null;
  const { label, source } = ownCall;
  const line = make("p.faint.clipped", `inlined into ${label}  `, make("code.source", source));
  line.title = inlinedInto.map(printable).join("\n");
  return line;
}

/**
 * @param {Finding} finding
 * @returns {string} Empty if nothing was measured.
 */
function savingWords({ saving, acquitted }) {
  if (!saving) return "";
  if (acquitted) return "acquitted";
  const [low, high] = [percent(saving.low), percent(saving.high)];
  if (!saving.low) return `saves \u2264${high}`;
  return low === high ? `saves ${high}` : `saves ${low.slice(0, -1)}\u2013${high}`;
}

/**
 * @param {Finding} finding
 * @returns {HTMLElement}
 */
function makeProse(finding) {
  const { source, explanation, counts, evidence, verdict } = finding;
  return make(
    "div.prose",
    source && make("code.source", source),
    makeInlining(finding),
    make("p", explanation),
    counts && make("p", counts),
    verdict && make("p", make("b", evidence === "measured" ? "Measured: " : "Not measured: "), verdict),
  );
}

/** @param {?Finding} finding */
function showCard(finding) {
  byId("card").hidden = !finding;
  if (!finding) return;
  const badge = make("span.badge", finding.evidence);
  badge.title = EVIDENCE_WORDS[finding.evidence];
  const heading = make(
    "h2",
    make("span.share", percent(finding.share)),
    make("span", report.causes[finding.cause].title),
    badge,
    finding.saving && make(finding.acquitted ? "span.badge" : "span.badge.saving", savingWords(finding)),
    make("code", finding.culprits[0].label),
  );
  const advice = finding.advice && make("p", make("b", "Try: "), finding.advice);
  const aside = make("div.prose", makeCast(finding), advice);
  fill(coloured(byId("card"), finding.cause), heading, makeProse(finding), aside);
}
