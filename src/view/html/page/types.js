// The shape of the data that html.c and html_code.c write. A site is an instruction's number, a
// cause an index into `causes`, and a share a fraction of the whole profile.

/**
 * @typedef {object} Report
 * @property {string} title
 * @property {string} summary
 * @property {?string} command
 * @property {number} unattributed
 * @property {boolean} counted
 * @property {boolean} onlyCounts If so, every `share` is of the instructions executed.
 * @property {?string} unnamed Advice for stripped code.
 * @property {string[]} warnings
 * @property {?string} ledger With the hot loops, as the text report has them.
 * @property {{id: string, title: string}[]} causes
 * @property {Finding[]} findings The leading ones.
 * @property {number} findingCount
 * @property {Total[]} line
 * @property {Total[]} loop
 * @property {Total[]} function
 * @property {Total[]} thread
 * @property {Total[]} cause
 * @property {[landed: number, culprit: number, share: number][]} flows Largest first.
 * @property {Code[]} functions Hottest first.
 */

/**
 * @typedef {object} Finding
 * @property {number} rank
 * @property {number} share
 * @property {number} cause
 * @property {string} evidence
 * @property {?string} source
 * @property {string[]} inlinedInto
 * @property {?{label: string, source: ?string}} ownCall The nearest of those in the program's code.
 * @property {(Mention & {share: number})[]} culprits
 * @property {(Mention & {share: number})[]} landings
 * @property {(Mention & {role: string})[]} related
 * @property {(Mention & {share: number})[]} callers Their shares are fractions of the finding.
 * @property {string} explanation
 * @property {?string} advice
 * @property {?string} counts
 * @property {?{low: number, high: number}} saving
 * @property {?string} verdict What experiments showed, or why they showed nothing.
 * @property {boolean} acquitted
 */

/** @typedef {{site: number, label: string, text: string}} Mention */

/**
 * @typedef {object} Total A row of a roll-up.
 * @property {string} label
 * @property {?string} detail
 * @property {number} site
 * @property {number} raw
 * @property {number} share
 * @property {number} cause
 */

/**
 * @typedef {object} Code One function.
 * @property {string} name
 * @property {string} label The name, shortened if it is long.
 * @property {?string} object
 * @property {?string} problem Why its code is unavailable.
 * @property {number} raw
 * @property {number} share
 * @property {boolean} whole If not, it holds only the instructions with samples or blame.
 * @property {PackedInstruction[]} rows
 * @property {Place[]} places
 * @property {Loop[]} loops
 */

/**
 * @typedef {[site: number, address: ?string, text: string, place: ?number, loop: ?number,
 *     raw?: number, share?: number, cause?: number, rank?: ?number, executions?: number,
 *     timeOfOne?: string]} PackedInstruction
 */

/** @typedef {[where: string, text: ?string, problem: ?string, inlined?: string]} Place */

/**
 * @typedef {{parent: ?number, first: number, last: number, depth: number, size: number,
 *     counts: ?string}} Loop
 */
