// The top line: the model, its providers and the adapter.

import { element, fill, segments, swatch } from "../elements.js";

/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function titlePart(widget) {
  const title = element("div", "oi-title");
  const adapter = element("span", "oi-adapter");
  widget.watch(["_adapter"], () => fill(adapter, `adapter: ${widget.get("_adapter")}`));
  widget.watch(["_header"], () => {
    const header = widget.get("_header");
    fill(
      title,
      header.sides.length > 1 && segments(header.sides, header.side, (side) => widget.send({ do: "switch", side })),
      element("strong", "", header.title),
      header.providers.map(swatch),
      element("span", "oi-faint", header.facts.join(" · ")),
      adapter,
    );
  });
  return title;
}

/**
 * A style that hides the saved still picture for as long as the live widget is on the page.
 * @param {Widget} widget
 */
export function stillHider(widget) {
  const style = element("style");
  widget.watch(["_header"], () => {
    const { still } = widget.get("_header");
    fill(style, `.${still}, .jp-OutputArea-child:has(.${still}) { display: none !important; }`);
  });
  return style;
}
