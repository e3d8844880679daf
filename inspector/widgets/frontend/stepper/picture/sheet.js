// One SVG from Python, and what a click in it does.

import { element, svgElement } from "../../elements.js";
import { lastPlace, select, visit } from "../navigation.js";

/** @import { BoxKind, Panel } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */

const CORNER_INSET = 11;

/**
 * @param {Widget} widget
 * @param {Panel} panel
 * @param {(kind: BoxKind, name: string) => void} highlight
 */
export function drawnSheet(widget, panel, highlight) {
  const sheet = element("div", "oi-sheet");
  // eslint-disable-next-line no-restricted-properties -- written by an XML library, with names as text only
  sheet.innerHTML = panel.svg;
  for (const box of svgGroups(sheet, "[data-box]")) {
    const [kind, name] = panel.boxes[Number(box.dataset.box)];
    Object.assign(box.dataset, { kind, name });
    if (kind === "node") {
      box.addEventListener("click", () => select(widget, name));
      box.addEventListener("dblclick", () => enterNode(widget, name));
    } else if (kind === "group") {
      box.addEventListener("click", () => highlight(kind, name));
      box.addEventListener("dblclick", () => enterGroup(widget, name));
      addCornerButton(box, "+", "expand", () => expand(widget, name));
    } else if (kind === "more") {
      box.addEventListener("click", () => showMore(widget, name));
    }
  }
  for (const frame of svgGroups(sheet, "[data-frame]")) {
    const key = panel.frames[Number(frame.dataset.frame)];
    if (key !== null) {
      frame.dataset.name = key;
      addCornerButton(frame, "−", "collapse", () => collapse(widget, key));
    }
  }
  return sheet;
}

/**
 * @param {HTMLElement} sheet
 * @param {string} selector
 * @returns {NodeListOf<SVGGElement>}
 */
function svgGroups(sheet, selector) {
  return sheet.querySelectorAll(selector);
}

/**
 * A small button in the top right corner of a box or a frame.
 * @param {SVGGElement} owner
 * @param {string} sign
 * @param {string} verb
 * @param {() => void} action
 */
function addCornerButton(owner, sign, verb, action) {
  const { x, y, width } = owner.getElementsByTagName("rect")[0];
  const right = x.baseVal.value + width.baseVal.value;
  const made = svgElement(
    "g",
    {
      transform: `translate(${right - CORNER_INSET} ${y.baseVal.value + CORNER_INSET})`,
      class: "oi-corner",
      role: "button",
      "aria-label": `${verb} ${owner.getElementsByTagName("text")[0].textContent}`,
    },
    svgElement("rect", { x: -7, y: -7, width: 14, height: 14, rx: 3 }),
    svgElement("text", { y: 4, "text-anchor": "middle" }, sign),
  );
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    action();
  });
  owner.append(made);
}

/**
 * @param {Widget} widget
 * @param {string} node
 */
function enterNode(widget, node) {
  visit(widget, { mode: "inside", node });
}

/**
 * @param {Widget} widget
 * @param {string} key
 */
function enterGroup(widget, key) {
  visit(widget, { ...lastPlace(widget), focus: key, expanded: null });
}

/**
 * @param {Widget} widget
 * @param {string} key
 */
function expand(widget, key) {
  const place = lastPlace(widget);
  visit(widget, { ...place, expanded: [...(place.expanded ?? []), key] });
}

/**
 * Also collapses the groups inside it, whose keys start with its own.
 * @param {Widget} widget
 * @param {string} key
 */
function collapse(widget, key) {
  const place = lastPlace(widget);
  visit(widget, { ...place, expanded: place.expanded?.filter((other) => !`${other}.`.startsWith(`${key}.`)) });
}

/**
 * Adds readers of a node that were left out.
 * @param {Widget} widget
 * @param {string} node
 */
function showMore(widget, node) {
  const place = lastPlace(widget);
  if (place.mode !== "overview") {
    visit(widget, { ...place, opened: [...(place.opened ?? []), node] });
  }
}
