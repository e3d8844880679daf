// Frames around the sheets, in which the wheel, a drag or a button moves the camera.

import { button, element } from "../../elements.js";

/** @import { Camera, Point } from "./camera.js" */

const SMALLEST_OPENING_SCALE = 0.75;
const ZOOM_STEP = 1.3;
const WHEEL_SLOWNESS = 500;
const SHORTEST_DRAG = 4;

export class Viewport {
  #sheets;
  #camera;
  #findSubject;
  #observer = new ResizeObserver(() => this.#resized());

  /**
   * @param {HTMLElement[]} sheets Each holds an SVG of the same size.
   * @param {Camera} camera
   * @param {() => SVGGraphicsElement | undefined} findSubject What to keep in sight, if not all fits.
   */
  constructor(sheets, camera, findSubject) {
    this.#sheets = sheets;
    this.#camera = camera;
    this.#findSubject = findSubject;
    this.sheetSize = sheets[0].getElementsByTagName("svg")[0].viewBox.baseVal;
    this.frames = sheets.map((sheet) => element("div", "oi-frame", sheet));
    for (const frame of this.frames) {
      frame.tabIndex = 0;
      frame.setAttribute("aria-label", "picture");
      this.#zoomOnWheel(frame);
      this.#panOnDrag(frame);
    }
    this.#observer.observe(this.frames[0]); // a notebook may attach the widget long after it is rendered
  }

  zoomButtons() {
    return element(
      "div",
      "oi-zoom",
      button("+", "zoom in", () => this.#zoom(ZOOM_STEP, this.#middle)),
      button("−", "zoom out", () => this.#zoom(1 / ZOOM_STEP, this.#middle)),
      button("fit", "fit", () => {
        this.#fit(0);
        this.#camera.isSetByUser = true;
      }),
    );
  }

  /** @param {SVGGraphicsElement} box */
  reveal(box) {
    if (this.#frameSize.width > 0) {
      this.#camera.reveal(this.#frameSize, middleOf(box.getBBox()));
      this.#placeSheets();
    }
  }

  release() {
    this.#observer.disconnect();
  }

  get #frameSize() {
    return { width: this.frames[0].clientWidth, height: this.frames[0].clientHeight };
  }

  get #middle() {
    const { width, height } = this.#frameSize;
    return { x: width / 2, y: height / 2 };
  }

  #placeSheets() {
    for (const sheet of this.#sheets) {
      sheet.style.transform = this.#camera.transform;
    }
  }

  #resized() {
    if (this.#frameSize.width === 0) {
      return;
    }
    if (this.#camera.isSetByUser) {
      this.#placeSheets();
    } else {
      this.#fit(SMALLEST_OPENING_SCALE);
    }
  }

  /** @param {number} smallestScale */
  #fit(smallestScale) {
    const subject = middleOf(this.#findSubject()?.getBBox() ?? new DOMRect());
    this.#camera.fit(this.#frameSize, this.sheetSize, subject, smallestScale);
    this.#placeSheets();
  }

  /**
   * @param {number} factor
   * @param {Point} pivot
   */
  #zoom(factor, pivot) {
    this.#camera.zoom(factor, pivot);
    this.#placeSheets();
  }

  /** @param {HTMLElement} frame */
  #zoomOnWheel(frame) {
    /** @param {WheelEvent} event */
    const onWheel = (event) => {
      // A bare wheel scrolls the notebook until the picture has been clicked.
      if (!event.ctrlKey && !event.metaKey && document.activeElement !== frame) {
        return;
      }
      event.preventDefault();
      const { x, y } = frame.getBoundingClientRect();
      this.#zoom(Math.exp(-event.deltaY / WHEEL_SLOWNESS), { x: event.clientX - x, y: event.clientY - y });
    };
    frame.addEventListener("wheel", onWheel, { passive: false });
  }

  /** @param {HTMLElement} frame */
  #panOnDrag(frame) {
    const camera = this.#camera;
    /** @type {Point | null} */
    let grip = null;
    frame.addEventListener("pointerdown", (event) => {
      grip = { x: event.clientX - camera.x, y: event.clientY - camera.y };
    });
    frame.addEventListener("pointermove", (event) => {
      if (!grip || !event.buttons) {
        return;
      }
      const corner = { x: event.clientX - grip.x, y: event.clientY - grip.y };
      const distance = Math.hypot(corner.x - camera.x, corner.y - camera.y);
      // Capturing before a drag has begun would swallow clicks on nodes.
      if (!frame.hasPointerCapture(event.pointerId) && distance < SHORTEST_DRAG) {
        return;
      }
      frame.setPointerCapture(event.pointerId);
      camera.moveTo(corner);
      this.#placeSheets();
    });
    frame.addEventListener("lostpointercapture", () => {
      grip = null;
    });
  }
}

/** @param {DOMRect} box */
function middleOf({ x, y, width, height }) {
  return { x: x + width / 2, y: y + height / 2 };
}
