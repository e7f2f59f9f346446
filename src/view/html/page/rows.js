// Decides which rows a function's code takes: instructions, source lines and folds.

const WARM_SHARE = 0.001; // a colder instruction may be folded away
const CONTEXT_ROWS = 3;
const LEAST_FOLD = 4;
const SMALL_FUNCTION = 32; // instructions; it is never folded
const WHOLE_LOOP = 64; // a warm loop of at most so many instructions is never folded

/**
 * @typedef {object} Row
 * @property {"instruction" | "source" | "fold"} kind
 * @property {number} index Of its instruction in the function, or of the first one folded.
 * @property {number} end One past its last instruction.
 */

/**
 * @param {Code} code
 * @param {(site: number) => boolean} isWanted
 * @returns {boolean[]} Whether each instruction is near enough to a warm or wanted one to show.
 */
function chooseInstructions(code, isWanted) {
  const indexOfSite = new Map(code.rows.map(([site], index) => [site, index]));
  const shown = code.rows.map(() => code.rows.length <= SMALL_FUNCTION);
  code.rows.forEach(([site, , , , loop, raw = 0, share = 0], index) => {
    if (Math.max(raw, share) < WARM_SHARE && !isWanted(site)) return;
    shown.fill(true, Math.max(index - CONTEXT_ROWS, 0), index + CONTEXT_ROWS + 1);
    if (loop === null) return;
    const first = indexOfSite.get(code.loops[loop].first) ?? index;
    const last = indexOfSite.get(code.loops[loop].last) ?? index;
    if (last - first < WHOLE_LOOP) shown.fill(true, first, last + 1);
  });
  return shown;
}

/**
 * @param {Place} one
 * @param {Place} other
 * @returns {boolean}
 */
function isSameLine(one, other) {
  return one[0] === other[0] && one[1] === other[1];
}

/**
 * @param {Code} code
 * @param {Row[]} rows
 * @param {number} index
 */
function addInstruction(code, rows, index) {
  const place = code.rows[index][3];
  const before = rows.at(-1)?.kind === "instruction" ? code.rows[index - 1][3] : null;
  if (place !== null && (before === null || !isSameLine(code.places[before], code.places[place]))) {
    rows.push({ kind: "source", index, end: index + 1 });
  }
  rows.push({ kind: "instruction", index, end: index + 1 });
}

/**
 * @param {Code} code
 * @param {(site: number) => boolean} isWanted
 * @returns {Row[]}
 */
function layOut(code, isWanted) {
  const shown = chooseInstructions(code, isWanted);
  /** @type {Row[]} */
  const rows = [];
  for (let index = 0, end = 0; index < shown.length; index = end) {
    while (end < shown.length && shown[end] === shown[index]) end++;
    if (!shown[index] && end - index >= LEAST_FOLD) rows.push({ kind: "fold", index, end });
    else for (; index < end; index++) addInstruction(code, rows, index);
  }
  return rows;
}
