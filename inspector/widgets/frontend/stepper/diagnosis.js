// What a diagnosis found of the whole session. It stays above the steps, whichever is shown.

import { banner, button, element, fill, sentence } from "../elements.js";
import { SIGNS } from "../wording.js";

/** @import { Diagnosis } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function diagnosisPart(widget) {
  const part = element("div", "oi-diagnosis");
  let painted = "";
  widget.watch(["_header"], () => {
    const { diagnosis } = widget.get("_header");
    // The header comes again with the steps, and must not close the code that the user is reading.
    if (painted !== JSON.stringify(diagnosis)) {
      painted = JSON.stringify(diagnosis);
      fill(part, diagnosis && diagnosisBanner(widget, diagnosis));
    }
  });
  return part;
}

/**
 * @param {Widget} widget
 * @param {Diagnosis} diagnosis
 */
function diagnosisBanner(widget, { tone, conclusion, runtime, symptom, causes, cure, remarks }) {
  const made = banner(tone, `${SIGNS[tone]} ${conclusion}`.trim(), `${runtime}. ${symptom}`);
  const showGraph = () => widget.send({ do: "cause", index: null });
  fill(
    made,
    tone === "changed" && causes.length === 0 && reproButton(widget, 0, "export repro"),
    [...made.childNodes],
    " ",
    element("span", "", button("the graph that it runs", "show the graph that the session runs", showGraph, "oi-chip")),
    causes.map((cause, index) => causeLine(widget, cause, index)),
    cure && element("details", "", element("summary", "", cure.heading), element("pre", "oi-cure", cure.code)),
    remarks.map((text) => sentence(text, "div", "oi-faint")),
  );
  return made;
}

/**
 * @param {Widget} widget
 * @param {Diagnosis["causes"][number]} cause
 * @param {number} index
 */
function causeLine(widget, { title, why, advice }, index) {
  const name = `cause ${index + 1}`;
  const chip = button(`✕ ${name}`, `go to ${name}`, () => widget.send({ do: "cause", index }), "oi-chip oi-changed");
  const heading = element("strong", "", sentence(`${title}.`));
  const repro = reproButton(widget, index, `export repro of ${name}`);
  return element("div", "oi-cause", repro, chip, " ", heading, " ", sentence(why), sentence(advice, "div"));
}

/**
 * @param {Widget} widget
 * @param {number} index
 * @param {string} name
 */
function reproButton(widget, index, name) {
  return button("export repro", name, () => widget.send({ do: "export cause", index }), "oi-repro");
}
