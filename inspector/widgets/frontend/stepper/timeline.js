// The timeline: a chip for each pass and kind of step, and a badge for each step near the current one.

import { button, element, fill, pressedIf, row, segments } from "../elements.js";
import { withCommas } from "../wording.js";
import { findingList, refusalList } from "./findings.js";
import { goToStep } from "./navigation.js";

/** @import { Choices, Widget } from "./widget.js" */

/** @typedef {{ first: number, count: number, byBadge: Map<string, number> }} Tally */

export const FINDING = "x";
const UNCHECKED = ".";
const BADGES_SHOWN = 25;

/** @type {Record<string, { sign: string, tone: string, meaning: string }>} */
const BADGES = {
  "=": { sign: "✓", tone: "same", meaning: "same" },
  "~": { sign: "≈", tone: "rounding", meaning: "rounding" },
  "?": { sign: "?", tone: "not-run", meaning: "not run" },
  [FINDING]: { sign: "✕", tone: "changed", meaning: "a finding" },
  [UNCHECKED]: { sign: "…", tone: "plain", meaning: "not checked yet" },
};

/** @param {Widget} widget */
export function timelinePart(widget) {
  const filters = element("span", "oi-filters");
  const strip = element("span", "oi-strip");
  const timeline = element("div", "oi-timeline");
  widget.watch(["_header", "_sweep", "filter", "hasKernel"], () => {
    const { compares, steps } = widget.get("_header");
    fill(filters, filterSwitch(widget, widget.get("_sweep").badges ?? ""));
    filters.hidden = compares;
    timeline.hidden = steps === 0 && widget.choices.filter === "all";
  });
  widget.watch(["_header", "filter", "hasKernel"], () => fill(timeline, filtered(widget)));
  widget.on("_sweep", () => widget.choices.filter !== "refusals" && fill(timeline, filtered(widget)));
  // A move repaints only this much, as the rest takes time that grows with the number of steps.
  widget.watch(["_header", "_sweep", "position", "filter", "hasKernel"], () => {
    const current = widget.get("_header").row_of[widget.get("position") - 1];
    paintBadges(widget, strip);
    timeline
      .querySelectorAll(".oi-kind")
      .forEach((each, i) => each.setAttribute("aria-pressed", String(i === current)));
  });
  return [row(filters, strip), timeline];
}

/**
 * @param {Widget} widget
 * @param {string} badges
 */
function filterSwitch(widget, badges) {
  /** @type {[Choices["filter"], string][]} */
  const options = [
    ["all", "all steps"],
    ["findings", `findings ${badges.split(FINDING).length - 1}`],
    ["refusals", `refusals ${widget.get("_header").refused}`],
  ];
  return segments(options, widget.choices.filter, (filter) => widget.choose("filter", filter));
}

/**
 * The buttons stay and get new meanings: making them anew would be much of the cost of a click.
 * @param {Widget} widget
 * @param {HTMLElement} strip
 */
function paintBadges(widget, strip) {
  const { steps } = widget.get("_header");
  const [position, badges] = [widget.get("position"), widget.get("_sweep").badges ?? ""];
  const first = Math.max(1, Math.min(position - Math.floor(BADGES_SHOWN / 2), steps - BADGES_SHOWN + 1));
  const length = Math.min(steps, BADGES_SHOWN);
  if (strip.children.length !== length) {
    const goTo = (/** @type {number} */ i) => goToStep(widget, Number(strip.dataset.first) + i);
    fill(
      strip,
      Array.from({ length }, (_, i) => button("", "", () => goTo(i))),
    );
  }
  strip.dataset.first = String(first);
  strip.querySelectorAll("button").forEach((each, i) => {
    const { sign, tone, meaning } = BADGES[badges[first + i - 1] ?? UNCHECKED];
    each.title = `step ${first + i}: ${meaning}`;
    each.setAttribute("aria-label", each.title);
    if (each.textContent !== sign) {
      Object.assign(each, { textContent: sign, className: `oi-badge oi-${tone}` });
    }
    pressedIf(first + i === position, each);
  });
}

/** @param {Widget} widget */
function filtered(widget) {
  const header = widget.get("_header");
  const sweep = widget.get("_sweep");
  switch (widget.choices.filter) {
    case "all":
      return row(tallies(widget, sweep.badges ?? "").map((tally, index) => chip(widget, tally, index)));
    case "findings":
      if (!sweep.done) {
        return widget.awaiting("sweep", "Still checking…");
      }
      return sweep.findings.length > 0 ? findingList(widget, sweep.findings) : sweep.conclusion;
    case "refusals":
      return header.refused > 0 ? refusalList(widget, header.refusals) : "No pass refused anything.";
  }
}

/**
 * One for each of the header's rows.
 * @param {Widget} widget
 * @param {string} badges
 */
function tallies(widget, badges) {
  const { rows, row_of } = widget.get("_header");
  /** @type {Tally[]} */
  const all = rows.map(() => ({ first: 0, count: 0, byBadge: new Map() }));
  row_of.forEach((index, i) => {
    const tally = all[index];
    const badge = badges[i] ?? UNCHECKED;
    if (tally.count === 0) {
      tally.first = i + 1;
    }
    tally.count += 1;
    tally.byBadge.set(badge, (tally.byBadge.get(badge) ?? 0) + 1);
  });
  return all;
}

/**
 * @param {Widget} widget
 * @param {Tally} tally
 * @param {number} index
 */
function chip(widget, { first, count, byBadge }, index) {
  const { rows } = widget.get("_header");
  const marks = [...byBadge].map(([badge, number]) => {
    const { sign, tone } = BADGES[badge];
    return element("span", `oi-tally oi-${tone}`, number < count ? sign + withCommas(number) : sign);
  });
  const label = `${rows[index].pass} ▸ ${rows[index].kind} × ${withCommas(count)}`;
  return button([label, marks], `go to ${label}`, () => goToStep(widget, first), "oi-chip oi-kind");
}
