// Shows one function. Only the rows in sight exist as elements, so its size does not matter.

const SPARE_ROWS = 20;
const MOST_LOOP_MARKS = 6;
const NOTED_SHARE = 0.002; // a hotter instruction has its cause beside it,
const NOTED_PART = 0.05; // if it has so much of the longest bar
const DUST_SHARE = 0.0005; // a colder one has no bar,
const DUST_PART = 0.005; // unless it is so much of its function

/** @typedef {{kind: "culprit" | "landing" | "related" | "sought", note?: string}} Mark */

/**
 * @param {?FindingCard} finding
 * @param {number} sought
 * @returns {Map<number, Mark>}
 */
function marksOf(finding, sought) {
  /** @type {Map<number, Mark>} */
  const marks = new Map([[sought, { kind: "sought" }]]);
  if (!finding) return marks;
  for (const { site } of mainLandings(finding)) {
    marks.set(site, { kind: "landing", note: "its samples land here" });
  }
  for (const { site, role } of finding.related) marks.set(site, { kind: "related", note: role });
  for (const { site } of finding.culprits) marks.set(site, { kind: "culprit" });
  return marks;
}

class CodePane {
  /**
   * @param {Code} code
   * @param {?FindingCard} finding
   * @param {number} sought The site to bring into sight.
   */
  constructor(code, finding, sought) {
    this.code = code;
    this.sought = sought;
    this.paintedTop = 0;
    this.marks = marksOf(finding, sought);
    /** @type {Set<number>} */
    this.unfolded = new Set();
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Map<number, number>} */
    this.rowOfSite = new Map();
    this.largestShare = code.rows.reduce((most, row) => Math.max(most, row[5] ?? 0, row[6] ?? 0), 0);
    this.loopDepth = code.loops.reduce((most, loop) => Math.max(most, loop.depth), 0);
    this.leastShare = Math.min(DUST_SHARE, DUST_PART * Math.max(code.share, code.raw));
    this.arrows = chooseArrows(code, this.largestShare, finding);
    const mostRuns = code.rows.reduce((most, row) => Math.max(most, row[9] ?? 0), 0);
    byId("code").style.setProperty("--runs-length", `${figure(mostRuns).length}`);
    this.showTitle();
    this.arrange(sought);
  }

  showTitle() {
    const { name, label, object, share, raw, omitted } = this.code;
    const { path, problem } = report.objects[object];
    const dashed = this.arrows.some(({ landed, culprit }) => codeOf(landed) !== codeOf(culprit));
    const facts = [
      path && baseName(path),
      report.onlyCounts
        ? `${percent(share)} of the instructions executed`
        : `${percent(share)} of the blame, ${percent(raw)} of the samples`,
      problem && `code unavailable: ${problem}`,
      omitted && `${figure(omitted)} of its instructions are left out of this page`,
      isNarrowed() && "the bars are of all causes and threads",
      dashed && "a dashed arrow has its other end in the function that its row links to",
    ];
    fill(byId("code-name"), label);
    byId("code-name").title = printable(name);
    fill(byId("code-facts"), facts.filter(Boolean).join(" · "));
  }

  /** @param {number} [sought] A site to scroll to. */
  arrange(sought) {
    const scroller = byId("scroller");
    this.rows = layOut(this.code, (site) => Boolean(state.cold) || this.marks.has(site) || this.unfolded.has(site));
    this.rowOfSite.clear();
    this.rows.forEach(({ kind, index, end }, row) => {
      if (kind === "source") return;
      for (const [site] of this.code.rows.slice(index, end)) this.rowOfSite.set(site, row);
    });
    byId("sheet").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    if (sought !== undefined) {
      const half = Math.floor(scroller.clientHeight / ROW_HEIGHT / 2);
      scroller.scrollTop = (this.middleRow(sought, half) - half) * ROW_HEIGHT;
    }
    drawArrows(this.arrows, this.rowOfSite, this.largestShare);
    this.paint();
  }

  /**
   * @param {number} sought
   * @param {number} reach In rows.
   * @returns {number} The row amid the site and the marked ones within reach of it.
   */
  middleRow(sought, reach) {
    const home = this.rowOfSite.get(sought) ?? 0;
    const near = [...this.marks.keys()]
      .map((site) => this.rowOfSite.get(site) ?? home)
      .filter((row) => Math.abs(row - home) < 1.5 * reach);
    return Math.round((Math.min(home, ...near) + Math.max(home, ...near)) / 2);
  }

  // The spare rows cover a short scroll, so a link is not replaced under the pointer.
  follow() {
    const rowsMoved = Math.abs(byId("scroller").scrollTop - this.paintedTop) / ROW_HEIGHT;
    if (rowsMoved > SPARE_ROWS / 2) this.paint();
  }

  paint() {
    const { scrollTop, clientHeight } = byId("scroller");
    this.paintedTop = scrollTop;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    byId("rows").style.top = `${first * ROW_HEIGHT}px`;
    fill(byId("rows"), ...this.rows.slice(first, end).map((row) => this.makeRow(row)));
    // Tab would scroll to the next link, which makes more rows, and so never leave the pane.
    for (const control of byId("rows").querySelectorAll("a, button")) {
      control.setAttribute("tabindex", "-1");
    }
  }

  /**
   * @param {Row} row
   * @returns {HTMLElement}
   */
  makeRow(row) {
    if (row.kind === "fold") return this.makeFold(row);
    const instruction = this.code.rows[row.index];
    return row.kind === "source" ? this.makeSource(instruction) : this.makeInstruction(instruction);
  }

  /**
   * @param {number} raw
   * @param {number} share
   * @param {number} [executions]
   * @returns {Child[]}
   */
  makeBars(raw, share, executions) {
    /** @type {(value: number) => HTMLElement[]} */
    const parts = (value) => {
      const bar = make("span.bar");
      bar.style.setProperty("--length", `${Math.min(value / this.largestShare, 1)}`);
      return value > this.leastShare ? [bar, make("span", percent(value))] : [];
    };
    return [
      make("span.raw", ...parts(raw).reverse()),
      make("span.gutter"),
      make("span.blame", ...parts(share)),
      report.counted && make("span.runs", executions ? figure(executions) : ""),
    ];
  }

  /**
   * @param {?PackedInstruction} instruction
   * @param {boolean} above Whether the row is the source line above the instruction.
   * @returns {HTMLElement[]} A bracket's part for each loop around it.
   */
  makeLoopMarks(instruction, above) {
    const length = Math.min(this.loopDepth, MOST_LOOP_MARKS);
    const marks = Array.from({ length }, () => make("span.loop"));
    for (let at = instruction?.[4] ?? null; at !== null; at = this.code.loops[at].parent) {
      const { first, last, depth } = this.code.loops[at];
      const classes = marks[depth - 1]?.classList;
      classes?.toggle("inside", !above || first !== instruction?.[0]);
      classes?.toggle("first", !above && first === instruction?.[0]);
      classes?.toggle("last", !above && last === instruction?.[0]);
    }
    return marks;
  }

  /**
   * @param {number} site
   * @param {?number} innermost
   * @returns {Child[]} The counts of each loop that ends at the site.
   */
  makeLoopNotes(site, innermost) {
    const notes = [];
    for (let at = innermost; at !== null; at = this.code.loops[at].parent) {
      const { last, counts } = this.code.loops[at];
      if (last === site && counts) notes.push(make("span.note.trips", counts));
    }
    return notes;
  }

  /**
   * @param {PackedInstruction} instruction
   * @returns {Child[]}
   */
  makeNotes([site, , , , loop, , share = 0, cause = 0, rank, , timeOfOne]) {
    const mark = this.marks.get(site);
    const known = entryOfId.has(`finding-${rank}`);
    const link = make("a.note", make("span.dot"), report.causes[cause].title, known && ` (finding ${rank})`);
    if (known) linked(link, `finding-${rank}`);
    const hot = share >= Math.max(NOTED_SHARE, NOTED_PART * this.largestShare);
    const noted = !report.onlyCounts && (hot || mark?.kind === "culprit");
    return [
      ...this.makeLoopNotes(site, loop),
      this.code.accessed[site] && make("span.note", this.code.accessed[site]),
      noted && coloured(link, cause),
      mark?.note && make("span.note", mark.note),
      ...makeFarEnds(this.arrows, site),
      noted && timeOfOne && make("span.note.counts", `${timeOfOne} each`),
    ];
  }

  /**
   * @param {PackedInstruction} instruction
   * @returns {HTMLElement}
   */
  makeInstruction(instruction) {
    const [site, address, text, , , raw = 0, share = 0, , , executions] = instruction;
    const mark = this.marks.get(site);
    const row = make(
      mark ? `div.row.${mark.kind}` : "div.row",
      ...this.makeBars(raw, share, executions),
      ...this.makeLoopMarks(instruction, false),
      make("span.address", address),
      make("span.text", text || "?"),
      ...this.makeNotes(instruction),
    );
    row.setAttribute("aria-current", `${site === this.sought}`);
    return row;
  }

  /**
   * @param {PackedInstruction} instruction
   * @returns {HTMLElement}
   */
  makeSource(instruction) {
    const [file, line, text, inlined] = this.code.places[Number(instruction[3])];
    const { path = null, problem = null } = file === null ? {} : report.files[file];
    return make(
      "div.row",
      ...this.makeBars(0, 0),
      ...this.makeLoopMarks(instruction, true),
      make("span.where", `${baseName(path)}:${line}`),
      text && make("span.source", text),
      !text && problem && make("span.note", problem),
      inlined && make("span.note", `inlined ${inlined}`),
    );
  }

  /**
   * @param {Row} row
   * @returns {HTMLElement}
   */
  makeFold({ index, end }) {
    const folded = this.code.rows.slice(index, end);
    const raw = folded.reduce((sum, row) => sum + (row[5] ?? 0), 0);
    const share = folded.reduce((sum, row) => sum + (row[6] ?? 0), 0);
    const button = make("button.fold", `${figure(folded.length)} cold instructions`);
    button.addEventListener("click", () => {
      for (const [site] of folded) this.unfolded.add(site);
      this.arrange();
    });
    return make("div.row.folded", ...this.makeBars(raw, share), ...this.makeLoopMarks(null, false), button);
  }
}
