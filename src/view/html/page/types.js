// The shape of the data that the C files beside this folder write. A site is an instruction's
// number, a cause an index into `causes`, and a share a fraction of the whole profile. Every site
// that is mentioned anywhere has a row in `code`.

/**
 * @typedef {object} ReportData
 * @property {string} title
 * @property {string} summary
 * @property {?string} pauses
 * @property {?string} overview The time by kind of cause, as the text report words it.
 * @property {?string} flatness A verdict and then a line for each level, if the profile is flat.
 * @property {boolean} leadsWithHotspots
 * @property {?string} command
 * @property {number} unattributed
 * @property {boolean} counted
 * @property {boolean} onlyCounts If so, every `share` is of the instructions executed.
 * @property {?string} unnamed Advice for stripped code.
 * @property {string[]} warnings
 * @property {?string} ledger With the hot loops, as the text report has them.
 * @property {{id: string, title: string}[]} causes
 * @property {EntryData[]} hotspot
 * @property {EntryData[]} finding
 * @property {EntryData[]} function
 * @property {EntryData[]} line
 * @property {EntryData[]} loop
 * @property {EntryData[]} data
 * @property {EntryData[]} thread
 * @property {EntryData[]} cause
 * @property {Record<string, number>} leftOut How many entries each of those lists lacks.
 * @property {[landed: number, culprit: number, share: number][]} flows Largest first.
 * @property {Frame[]} flame The root first, and each frame after its caller.
 * @property {{path: ?string, problem: ?string}[]} objects
 * @property {{path: string, problem: ?string}[]} files
 * @property {Layout[]} layouts
 * @property {boolean} opensLayout Whether --layout asked for the first of them.
 * @property {Code[]} code Hottest first.
 */

/**
 * @typedef {object} EntryData A hotspot, a finding or a row of a roll-up.
 * @property {string} name
 * @property {?string} [detail]
 * @property {number} share
 * @property {number} site Its most blamed instruction.
 * @property {Slice[]} slices
 * @property {number} [raw] Of a row.
 * @property {?number} [key] Of a thread or a cause, as in a Slice.
 * @property {number} [number] Of a hotspot or a finding, as in the text report.
 * @property {string} [title] What takes the time, if there is more to say than the cause.
 * @property {number} [cause] Of a finding, or of a hotspot's culprit.
 * @property {Caller[]} [callers] Of a finding. Their shares are fractions of it.
 * @property {FindingCard} [card] Of a leading finding.
 * @property {number} [ownSite] Of a hotspot: its instruction in the user's own code.
 * @property {HotspotCard} [hotspot] Of a leading hotspot.
 */

/**
 * An entry's blame of one cause in one thread, with the instruction that has most of it.
 * @typedef {[cause: number, thread: ?number, share: number, site: number]} Slice
 */

/** @typedef {{site: number, share: number}} SiteShare */
/** @typedef {SiteShare & {label: string}} Caller */
/** @typedef {SiteShare & {finding: number, cause: number}} HotspotPart */

/**
 * @typedef {object} HotspotCard
 * @property {string} evidence
 * @property {"high" | "medium" | "low"} confidence
 * @property {boolean} hasCulprit Whether its first part explains it.
 * @property {HotspotPart[]} parts
 * @property {Caller[]} callers
 * @property {?string} layout The struct whose new layout it advises.
 * @property {Caller[]} lockLines Where a contended lock is taken or released.
 * @property {string} explanation
 * @property {?string} advice
 * @property {?{low: number, high: number}} saving For its whole line or loop, or else its culprit.
 * @property {?string} verdict
 */

/**
 * @typedef {object} FindingCard
 * @property {string} evidence
 * @property {"high" | "medium" | "low"} confidence
 * @property {?string} source
 * @property {string[]} inlinedInto
 * @property {?{label: string, source: ?string}} ownCall The nearest of those in the program's code.
 * @property {SiteShare[]} culprits The leading copies.
 * @property {number} copies
 * @property {SiteShare[]} landings
 * @property {{site: number, role: string}[]} related
 * @property {string} explanation
 * @property {?string} advice
 * @property {?string} allocation Where objects of its data's type are allocated.
 * @property {?string} counts
 * @property {?{low: number, high: number}} saving
 * @property {?string} verdict What experiments showed, or why they showed nothing.
 * @property {boolean} acquitted
 */

/**
 * @typedef {[caller: ?number, name: string, site: ?number, total: number, self: number,
 *     causes: [cause: number, share: number][], inlined: boolean]} Frame
 */

/**
 * @typedef {object} Code One function.
 * @property {string} name
 * @property {string} label The name, shortened if it is long.
 * @property {number} object
 * @property {number} raw
 * @property {number} share
 * @property {string[]} inlined The functions that were inlined into it.
 * @property {number} omitted How many of its instructions have no row.
 * @property {PackedInstruction[]} rows
 * @property {Record<number, string>} accessed By site: the data that a sampled instruction accesses.
 * @property {Place[]} places
 * @property {Loop[]} loops
 */

/**
 * @typedef {[site: number, address: ?string, text: string, place: ?number, loop: ?number,
 *     raw?: number, share?: number, cause?: number, rank?: ?number, executions?: number,
 *     timeOfOne?: string]} PackedInstruction
 */

/** @typedef {[file: ?number, line: number, text: ?string, inlined?: string]} Place */

/**
 * @typedef {{parent: ?number, first: number, last: number, depth: number, size: number,
 *     counts: ?string}} Loop
 */

/**
 * @typedef {object} Layout A struct, as in the JSON of --layout.
 * @property {string} type
 * @property {number} size
 * @property {number} share
 * @property {number} miss_share
 * @property {number} contention_share
 * @property {LayoutField[]} fields
 * @property {{offset: number, size: number}[]} holes
 * @property {{site: number, label: string}[]} allocations
 * @property {{fields: number[], visits: number, miss_share: number, bytes: number, cache_lines: number}[]} groups
 * @property {LayoutPlan[]} plans
 */

/**
 * @typedef {{name: string, type: string, offset: number, size: number, cache_line: number, reads: number,
 *     writes: number, threads: number[], share: number, instructions: Caller[]}} LayoutField
 */

/**
 * @typedef {{change: string, predicted_saving: number, gains: boolean,
 *     parts: {size: number, fields: {field: number, offset: number}[]}[]}} LayoutPlan
 */
