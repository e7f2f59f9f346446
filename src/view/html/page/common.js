// The report's data, and helpers for the other scripts. Text from the report only ever becomes
// text nodes, never markup.

/** @type {ReportData} */
const report = JSON.parse(byId("data").textContent ?? "");

/** @type {Map<number, {code: Code, row: PackedInstruction}>} */
const instructionOfSite = new Map();
for (const code of report.code) {
  for (const row of code.rows) instructionOfSite.set(row[0], { code, row });
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Writes out the characters that are unseen or would reorder the text around them.
 * @param {string} text
 * @returns {string}
 */
function printable(text) {
  return text.replaceAll("\t", " ").replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    return hex.length > 2 ? `\\u${hex.padStart(4, "0")}` : `\\x${hex.padStart(2, "0")}`;
  });
}

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @param {Element} parent
 * @param {...Child} children Those that are empty are left out.
 */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) {
    if (child) parent.append(typeof child === "string" ? printable(child) : child);
  }
}

/**
 * @param {string} selector A tag and its classes: "span.note.counts".
 * @param {...Child} children
 * @returns {HTMLElement}
 */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {string} entry Its id, such as "finding-3".
 * @param {number} [site] Where to open the code, if not where the entry's time is.
 * @returns {HTMLElement}
 */
function linked(element, entry, site) {
  element.setAttribute("href", site === undefined ? `#${entry}` : `#${entry}/site-${site}`);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {() => void} action
 * @returns {HTMLElement}
 */
function clickable(element, action) {
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {number} cause
 * @returns {HTMLElement}
 */
function coloured(element, cause) {
  element.dataset.cause = report.causes[cause].id;
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {number} pixels
 * @returns {HTMLElement}
 */
function sized(element, pixels) {
  element.style.width = `${pixels}px`;
  return element;
}

/**
 * @param {number} count
 * @returns {string}
 */
function figure(count) {
  return count.toLocaleString("en");
}

/**
 * Neither "100%" for a part nor "0%" for something.
 * @param {number} share
 * @returns {string}
 */
function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  const fine = (share > 0 && share < 0.0995) || (share >= 0.995 && share < 0.9995);
  return `${(100 * share).toFixed(fine ? 1 : 0)}%`;
}

/**
 * @param {?string} path
 * @returns {string}
 */
function baseName(path) {
  return path?.split("/").at(-1) ?? "[unknown]";
}

/**
 * @param {number} site
 * @returns {Code} The report holds the code of every site that it mentions.
 */
function codeOf(site) {
  return /** @type {{code: Code}} */ (instructionOfSite.get(site)).code;
}
