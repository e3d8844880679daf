// Errors and notices from Python.

import { banner, element, fill, sentence } from "../elements.js";

/** @import { Widget } from "./widget.js" */

const KERNEL_IS_GONE = "What you see is from before, and can no longer change. Run the cell again.";

/** @param {Widget} widget */
export function errorPart(widget) {
  const part = element("div", "oi-error");
  part.setAttribute("role", "alert");
  widget.watch(["_header", "_failures"], () => {
    const lines = new Set([widget.get("_header").failure, ...Object.values(widget.get("_failures"))]);
    fill(
      part,
      [...lines].map((text) => text && sentence(text, "div")),
    );
  });
  widget.on("_failures", () => Object.keys(widget.get("_failures")).length > 0 && bringIntoSight(widget, part));
  return part;
}

/** @param {Widget} widget */
export function noticePart(widget) {
  const part = element("div", "oi-notice");
  part.setAttribute("role", "status");
  widget.watch(["_notice"], () => {
    const notice = widget.get("_notice");
    fill(part, notice && sentence(notice));
    bringIntoSight(widget, part);
  });
  return part;
}

/** @param {Widget} widget */
export function kernelPart(widget) {
  const part = element("div", "oi-kernel");
  widget.watch(["hasKernel"], () => {
    const { hasKernel } = widget.choices;
    widget.root.dataset.kernel = String(hasKernel);
    fill(part, !hasKernel && banner("rounding", "The kernel is gone.", KERNEL_IS_GONE));
  });
  return part;
}

/**
 * Only if the user is working in this widget.
 * @param {Widget} widget
 * @param {Element} message
 */
export function bringIntoSight({ root }, message) {
  if (root.contains(document.activeElement)) {
    message.scrollIntoView({ block: "nearest" });
  }
}
