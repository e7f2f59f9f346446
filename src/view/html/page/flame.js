// The flame graph. Callers are above their callees, and each frame is coloured by the causes of all
// the blame under it.

const LEAST_FRAME_PART = 0.002; // of the graph's width
const LEAST_STRIPE_PART = 0.02; // of a frame's width
const LEAST_SELF_PART = 0.1; // a function with more of its time in itself opens at its hottest code

/** @type {number[][]} */
const calleesOfFrame = report.flame.map(() => []);
report.flame.forEach(([parent], index) => parent !== null && calleesOfFrame[parent].push(index));

/**
 * @param {number} frame
 * @returns {[cause: number, share: number][]} Those that the filter leaves, largest first.
 */
function causesOfFrame(frame) {
  return report.flame[frame][5]
    .filter(([cause]) => !state.cause || report.causes[cause].id === state.cause)
    .sort((one, other) => other[1] - one[1]);
}

/**
 * @param {number} frame
 * @returns {number}
 */
function widthOfFrame(frame) {
  return state.cause ? causesOfFrame(frame).at(0)?.[1] ?? 0 : report.flame[frame][3];
}

/**
 * @param {number} frame
 * @param {number} depth
 * @param {number} left As a part of the graph's width, as is `width`.
 * @param {number} width
 * @returns {HTMLElement}
 */
function makeFrame(frame, depth, left, width) {
  const [, name, , , , , inlined] = report.flame[frame];
  const [share, causes] = [widthOfFrame(frame), causesOfFrame(frame)];
  const stripes = causes.filter(([, part]) => part >= LEAST_STRIPE_PART * share).map(([cause, part]) => {
    const stripe = coloured(make("i"), cause);
    stripe.style.width = `${(100 * part) / share}%`;
    return stripe;
  });
  const element = make(inlined ? "div.frame.inlined" : "div.frame", ...stripes, make("span", name));
  const parts = causes.map(([cause, part]) => `\n${percent(part)} ${report.causes[cause].title}`);
  const typed = state.search.toLowerCase().split(/\s+/);
  element.classList.toggle("unsought", !typed.every((word) => name.toLowerCase().includes(word)));
  element.title = `${printable(name)}: ${percent(share)}${parts.join("")}`;
  element.dataset.share = `${share}`;
  Object.assign(element.style, {
    top: `${depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`,
  });
  return clickable(element, () => zoomTo(frame, go));
}

/**
 * @param {number} zoom
 * @returns {HTMLElement[]} The frame and its callers at full width, and its callees under it.
 */
function makeFrames(zoom) {
  const path = [zoom];
  for (let at = report.flame[zoom][0]; at !== null; at = report.flame[at][0]) path.unshift(at);
  const frames = path.slice(0, -1).map((frame, depth) => makeFrame(frame, depth, 0, 1));
  for (const frame of frames) frame.classList.add("above");
  const queue = [{ frame: zoom, depth: path.length - 1, left: 0, width: 1 }];
  for (let { frame, depth, left, width } of queue) {
    frames.push(makeFrame(frame, depth, left, width));
    for (const callee of calleesOfFrame[frame]) {
      width = widthOfFrame(callee) / widthOfFrame(zoom);
      if (width >= LEAST_FRAME_PART) queue.push({ frame: callee, depth: depth + 1, left, width });
      left += width;
    }
  }
  return frames;
}

/**
 * @param {number} frame
 * @returns {Child}
 */
function makeCodeLink(frame) {
  const [, name, site, total, self, , inlined] = report.flame[frame];
  if (site === null) return null;
  const code = codeOf(site);
  const entry = functionList.entries.find((each) => codeOf(each.site) === code);
  const own = code.rows.filter(([, , , place, , , share]) => (
    share && (!inlined || (place !== null && code.places[place][3] === name))
  ));
  const hottest = own.sort((one, other) => Number(other[6]) - Number(one[6])).at(0)?.[0];
  const target = self >= LEAST_SELF_PART * total ? hottest ?? site : site;
  return linked(make("a.action", "Show its code"), entry?.id ?? "", target);
}

/**
 * @param {number | null | undefined} frame
 * @param {(change: Partial<State>) => void} change
 */
function zoomTo(frame, change) {
  if (typeof frame === "number") change({ zoom: frame ? `${frame}` : "" });
}

/** @param {KeyboardEvent} event */
function onFlameKey(event) {
  const zoom = Number(state.zoom);
  const parent = report.flame[zoom][0];
  const siblings = parent === null ? [] : calleesOfFrame[parent];
  /** @type {Record<string, number | null | undefined>} */
  const targets = {
    ArrowUp: parent,
    ArrowDown: calleesOfFrame[zoom][0],
    ArrowLeft: siblings[siblings.indexOf(zoom) - 1],
    ArrowRight: siblings[siblings.indexOf(zoom) + 1],
  };
  if (!Object.hasOwn(targets, event.key) || event.altKey) return;
  event.preventDefault();
  zoomTo(targets[event.key], adjust);
}

function showFlame() {
  const zoom = Number(state.zoom);
  const [, name, , total, self, , inlined] = report.flame[zoom];
  const facts = [
    zoom ? `${percent(total)} with what it calls, ${percent(self)} in itself` : "Click a frame to zoom in",
    inlined && "inlined",
    state.thread && "the graph is of all threads",
  ];
  fill(
    byId("flame-title"),
    make("h2", name),
    makeCodeLink(zoom),
    make("span.facts", facts.filter(Boolean).join(" \u00b7 ")),
    zoom > 0 && makeLegend(causesOfFrame(zoom)),
  );
  fill(byId("frames"), ...makeFrames(zoom));
}
