// Draws an arrow from each bar of samples to the bar of the instruction that caused them.

const ROW_HEIGHT = 20;
const HEAD_LENGTH = 7;
const MOST_ARROWS = 400;
const LEAST_ARROW_SHARE = 0.002; // unless it belongs to the chosen finding
const LEAST_ARROW_PART = 0.04; // of a chosen culprit, or else of the longest bar

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @returns {Element}
 */
function makeShape(tag, attributes) {
  const shape = document.createElementNS(byId("arrows").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

/**
 * An end that is in another function has no row: the arrow is a dashed stub there.
 * @param {number | undefined} fromRow
 * @param {number | undefined} toRow
 * @param {number} strength From 0 to 1.
 * @param {number} gutter Its width.
 * @returns {Element}
 */
function makeArrow(fromRow, toRow, strength, gutter) {
  const fromY = ((fromRow ?? Number(toRow) + 1) + 0.5) * ROW_HEIGHT;
  const toY = ((toRow ?? Number(fromRow) - 1) + 0.5) * ROW_HEIGHT;
  const fromX = fromRow === undefined ? gutter / 3 : 2;
  const tipX = toRow === undefined ? (2 * gutter) / 3 : gutter - 2;
  const neckX = tipX - HEAD_LENGTH;
  const midX = (fromX + neckX) / 2;
  const width = 1 + 3.5 * strength;
  const arrow = makeShape("g", {});
  arrow.classList.toggle("elsewhere", fromRow === undefined || toRow === undefined);
  arrow.append(
    makeShape("path", {
      class: "shaft",
      "stroke-width": `${width}`,
      d: `M${fromX},${fromY} C${midX},${fromY} ${midX},${toY} ${neckX},${toY}`,
    }),
    makeShape("path", {
      class: "head",
      d: `M${tipX},${toY} l${-HEAD_LENGTH},${-2 - width} v${4 + 2 * width} z`,
    }),
  );
  return arrow;
}

/** @typedef {{landed: number, culprit: number, share: number, chosen: boolean}} Arrow */

/**
 * @param {Code} code
 * @param {number} largestShare
 * @param {?FindingCard} finding
 * @returns {Arrow[]} Those worth drawing that have an end in the function, largest first.
 */
function chooseArrows(code, largestShare, finding) {
  const culprits = new Map(finding?.culprits.map(({ site, share }) => [site, share]));
  const leastOther = Math.max(LEAST_ARROW_SHARE, LEAST_ARROW_PART * largestShare);
  return report.flows
    .filter(([landed, culprit, share]) => {
      const least = LEAST_ARROW_PART * (culprits.get(culprit) ?? Infinity);
      return share >= Math.min(least, leastOther) && [landed, culprit].map(codeOf).includes(code);
    })
    .map(([landed, culprit, share]) => ({ landed, culprit, share, chosen: culprits.has(culprit) }))
    .filter(({ chosen }, index) => chosen || index < MOST_ARROWS);
}

/**
 * @param {Arrow[]} arrows
 * @param {Map<number, number>} rowOfSite
 * @param {number} largestShare
 */
function drawArrows(arrows, rowOfSite, largestShare) {
  const gutter = byId("arrows").clientWidth;
  const chosenLast = arrows.toSorted((one, other) => Number(one.chosen) - Number(other.chosen));
  const shapes = chosenLast.map(({ landed, culprit, share, chosen }) => {
    const strength = Math.min(share / largestShare, 1);
    const shape = makeArrow(rowOfSite.get(landed), rowOfSite.get(culprit), strength, gutter);
    shape.classList.toggle("chosen", chosen);
    return shape;
  });
  fill(byId("arrows"), ...shapes);
}

/**
 * @param {Arrow[]} arrows
 * @param {number} site
 * @returns {HTMLElement[]} A link to the other end of each dashed arrow at the site.
 */
function makeFarEnds(arrows, site) {
  return arrows.flatMap(({ landed, culprit, share }) => {
    const far = site === landed ? culprit : landed;
    if ((site !== landed && site !== culprit) || codeOf(far) === codeOf(site)) return [];
    const words = `${percent(share)} ${site === landed ? "caused in" : "land in"} ${codeOf(far).label}`;
    return [linked(make("a.note.far-end", words), shown.entry?.id ?? "", far)];
  });
}
