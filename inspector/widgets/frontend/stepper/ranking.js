// The nodes by harm, and for the chosen one its cause, its histograms and its worst channels.

import { button, element, fill, sentence, table } from "../elements.js";
import { item, list } from "../lists.js";
import { goToNode } from "./navigation.js";

/** @import { RankedRow, RankingTable, Spread } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

const SIDES = ["original", "converted"];

/** @param {Widget} widget */
export function rankingPart(widget) {
  const part = element("div", "oi-ranking");
  const detail = element("div", "oi-ranked-node");
  /** @type {RankingTable | undefined} */
  let shown;
  /** @type {RankedRow | undefined} */
  let chosen;

  /** @param {RankedRow | undefined} entry */
  function choose(entry) {
    chosen = entry;
    fill(detail, entry && nodeDetail(entry));
    const index = entry && shown ? shown.rows.indexOf(entry) + 1 : -1;
    part.querySelectorAll(".oi-ranked tr").forEach((line, i) => line.classList.toggle("oi-chosen", i === index));
  }

  widget.watch(["_rankings", "_header", "position", "_failures", "hasKernel"], () => {
    const wanted = tableOfPosition(widget);
    if (wanted && wanted === shown) {
      return; // or the table would scroll back
    }
    shown = wanted;
    fill(part, wanted ? rankingOf(widget, wanted, choose, detail) : whileAwaited(widget));
    choose(wanted?.rows[0]);
  });
  widget.on("selection", () => {
    const selection = widget.get("selection");
    choose(shown?.rows.find(({ node, original }) => selection && [node, original].includes(selection)) ?? chosen);
  });
  return part;
}

/** @param {Widget} widget */
function tableOfPosition(widget) {
  const here = widget.get("position");
  return widget.get("_rankings").tables?.find(({ position }) => position === null || position === here || here === 0);
}

/** @param {Widget} widget */
function whileAwaited(widget) {
  const isAwaited = widget.get("_header").ranks && !widget.get("_rankings").tables;
  return isAwaited && widget.awaiting("ranking", "Ranking the nodes…");
}

/**
 * @param {Widget} widget
 * @param {RankingTable} ranking
 * @param {(entry: RankedRow) => void} choose
 * @param {HTMLElement} detail
 */
function rankingOf(widget, { title, note, columns, rows, remarks, position }, choose, detail) {
  /** @param {RankedRow} entry */
  function line(entry) {
    function go() {
      choose(entry);
      const node = position !== null && widget.get("position") === 0 ? entry.original : entry.node;
      if (node) {
        goToNode(widget, node);
      }
    }
    return [item(button(element("bdi", "", entry.name), `show ${entry.name}`, go, "oi-link")), ...entry.cells];
  }
  const heading = element("div", "", element("strong", "", `${title}. `), sentence(note, "span", "oi-faint"));
  if (rows.length === 0) {
    return [heading, "No node was seen to move the outputs."];
  }
  const scroller = list(title, "oi-node-rows oi-ranked", table("", columns, rows.map(line)));
  const faint = remarks.map((remark) => sentence(remark, "div", "oi-faint"));
  return [heading, element("div", "oi-ranking-body", scroller, detail), faint];
}

/** @param {RankedRow} entry */
function nodeDetail({ why, spread, channels, channel_columns }) {
  return [
    sentence(why, "div"),
    spread && histograms(spread),
    channels.length > 0 && table("oi-channels", channel_columns, channels),
  ];
}

/**
 * The first bin is for zeros, and the last for NaNs and infinities.
 * @param {Spread} spread
 */
function histograms({ caption, counts, low, high, band, range }) {
  const tallest = Math.log1p(Math.max(1, ...counts.flat()));
  const bins = counts[0].map((_, bin) => {
    const bars = counts.map((series, i) => {
      const bar = element("i", `oi-series-${i}`);
      bar.title = `${SIDES[i]}: ${series[bin]}`;
      bar.style.height = `${(100 * Math.log1p(series[bin])) / tallest}%`;
      return bar;
    });
    return element("span", "", bars);
  });
  const held = band && element("b", "oi-band");
  if (band && held) {
    Object.assign(held.style, { left: `${100 * band[0]}%`, width: `${100 * (band[1] - band[0])}%` });
  }
  const keys = SIDES.map((label, i) => element("span", "oi-key", element("i", `oi-series-${i}`), label));
  return element(
    "figure",
    "oi-spread",
    element("figcaption", "", sentence(caption)),
    element("div", "oi-spread-bars", held, bins),
    element("div", "oi-axis", element("span", "", `0 | ${low}`), element("span", "", `${high} | NaN, ∞`)),
    element("div", "", keys, held && element("span", "oi-key", element("i", "oi-band"), range)),
  );
}
