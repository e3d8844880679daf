// The tab that shows a step as text, with the source of the rule that made it.

import { element } from "../../elements.js";

/** @import { RuleSource, TextDiff } from "../../protocol.js" */
/** @import { Tab } from "./tabs.js" */

/** @type {Partial<Record<string, string>>} */
const LINE_CLASSES = { "-": "oi-changed", "+": "oi-same" };

/** @type {Tab} */
export const diffTab = {
  label: (widget) => (widget.get("position") > 0 ? "text diff" : null),
  content(widget) {
    const text = widget.picture?.text;
    return text && textDiff(text);
  },
  updates: {
    _picture({ widget, repaint }) {
      if (widget.picture) {
        repaint();
      }
    },
  },
};

/** @param {TextDiff} text */
function textDiff({ lines, source, provenance }) {
  const marked = lines.map((line) => element("div", LINE_CLASSES[line[0]], line));
  const where = source ? `, at line ${source.line} of ${source.file}` : "";
  return [
    element("pre", "oi-diff", marked),
    element("div", "oi-faint", `This step was ${provenance}${where}.`),
    source && listing(source),
  ];
}

/** @param {RuleSource} source */
function listing({ line, lines }) {
  const numbered = lines.map(([number, text]) =>
    element("div", number === line ? "oi-rounding" : "", `${String(number).padStart(4)}  ${text}`),
  );
  return element("pre", "oi-diff oi-rule", numbered);
}
