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

/**
 * @param {Map<number, number>} rowOfSite
 * @param {number} largestShare
 * @param {?Finding} finding
 */
function drawArrows(rowOfSite, largestShare, finding) {
  const culprits = new Set(finding?.culprits.map(({ site }) => site));
  const leastOther = Math.max(LEAST_ARROW_SHARE, LEAST_ARROW_PART * largestShare);
  const leastChosen = (LEAST_ARROW_PART * (finding?.share ?? 0)) / Math.max(culprits.size, 1);
  const gutter = byId("arrows").clientWidth;
  /** @type {Element[]} */
  const arrows = [];
  for (const [landed, culprit, share] of report.flows) {
    const chosen = finding !== null && culprits.has(culprit);
    if (share < (chosen ? leastChosen : leastOther)) continue;
    if (!rowOfSite.has(landed) && !rowOfSite.has(culprit)) continue;
    const strength = Math.min(share / largestShare, 1);
    const arrow = makeArrow(rowOfSite.get(landed), rowOfSite.get(culprit), strength, gutter);
    arrow.classList.toggle("chosen", chosen);
    if (chosen) arrows.push(arrow);
    else if (arrows.length < MOST_ARROWS) arrows.unshift(arrow);
  }
  fill(byId("arrows"), ...arrows);
}
