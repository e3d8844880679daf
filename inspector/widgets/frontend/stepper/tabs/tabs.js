// The tabs under the picture. A new one is a `Tab` in a file of its own, and an entry in `TABS`.

import { element, fill, segments } from "../../elements.js";
import { openTabOfSelection } from "../navigation.js";
import { causesTab } from "./causes.js";
import { diffTab } from "./diff.js";
import { nodeTab } from "./node.js";
import { valuesTab } from "./values.js";

/** @import { Content } from "../../elements.js" */
/** @import { Digits } from "../../protocol.js" */
/** @import { Choices, Topic, Widget } from "../widget.js" */

/**
 * @typedef {object} Tab
 * @property {(widget: Widget) => string | null} label `null` while the tab is not offered.
 * @property {(widget: Widget) => Content} content
 * @property {(widget: Widget) => boolean} [showsDigits]
 * @property {Partial<Record<Topic, Update>>} updates What a change does while the tab is open.
 */

/** @typedef {(open: OpenTab) => void} Update */
/** @typedef {{ widget: Widget, results: HTMLElement, repaint: () => void }} OpenTab */

/** @type {Record<Choices["tab"], Tab>} */
const TABS = { values: valuesTab, node: nodeTab, diff: diffTab, causes: causesTab };

/** @type {[Digits, string][]} */
const DIGITS = [
  ["text", "short"],
  ["exact", "exact digits"],
  ["bits", "bits"],
];

/** @param {Widget} widget */
export function tabsPart(widget) {
  const bar = element("div", "oi-tabs");
  const results = element("div", "oi-results");

  function repaint() {
    if (TABS[widget.choices.tab].label(widget) === null) {
      widget.choices.tab = "values";
    }
    const tab = TABS[widget.choices.tab];
    fill(bar, tabSwitch(widget), tab.showsDigits?.(widget) && digitsSwitch(widget));
    fill(results, tab.content(widget));
  }
  widget.watch(["selection"], () => openTabOfSelection(widget));
  widget.watch(["_header", "_failures", "position", "tab", "digits", "hasKernel"], repaint);
  widget.on("filter", () => {
    if (widget.get("position") === 0) {
      repaint();
    } // the summary leaves out what the timeline lists
  });
  for (const [name, tab] of entriesOf(TABS)) {
    for (const [topic, update] of entriesOf(tab.updates)) {
      widget.on(topic, () => {
        if (widget.choices.tab === name) {
          update({ widget, results, repaint });
        }
      });
    }
  }
  return [bar, results];
}

/** @param {Widget} widget */
function tabSwitch(widget) {
  /** @type {[Choices["tab"], string][]} */
  const offered = [];
  for (const [name, tab] of entriesOf(TABS)) {
    const label = tab.label(widget);
    if (label !== null) {
      offered.push([name, label]);
    }
  }
  return segments(offered, widget.choices.tab, (name) => widget.choose("tab", name));
}

/** @param {Widget} widget */
function digitsSwitch(widget) {
  return segments(DIGITS, widget.choices.digits, (digits) => widget.choose("digits", digits));
}

/**
 * `Object.entries`, with the type of the keys kept.
 * @template {string} Key
 * @template Value
 * @param {Partial<Record<Key, Value>>} record
 */
function entriesOf(record) {
  return /** @type {[Key, Value][]} */ (Object.entries(record));
}
