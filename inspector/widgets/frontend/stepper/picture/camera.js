// Where a sheet lies in its frame, and how large. Only arithmetic: it touches no element.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ width: number, height: number }} Size */

const SMALLEST_SCALE = 0.05;
const LARGEST_SCALE = 6;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  /** Once the user has set it, a resized frame no longer does. */
  isSetByUser = false;

  get transform() {
    return `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
  }

  /** @param {Point} corner */
  moveTo({ x, y }) {
    this.x = x;
    this.y = y;
    this.isSetByUser = true;
  }

  /**
   * Follows a point of the sheet that has moved, so that it stays where it was in the frame.
   * @param {Point} from
   * @param {Point} to
   */
  follow(from, to) {
    this.x += (from.x - to.x) * this.scale;
    this.y += (from.y - to.y) * this.scale;
  }

  /**
   * Centres a point of the sheet, unless it is in sight.
   * @param {Size} frame
   * @param {Point} point
   */
  reveal(frame, point) {
    const [x, y] = [this.x + point.x * this.scale, this.y + point.y * this.scale];
    if (x < 0 || y < 0 || x > frame.width || y > frame.height) {
      this.x += frame.width / 2 - x;
      this.y += frame.height / 2 - y;
    }
  }

  /**
   * @param {number} factor
   * @param {Point} pivot The point of the frame that stays where it is.
   */
  zoom(factor, pivot) {
    const ratio = clamp(this.scale * factor, SMALLEST_SCALE, LARGEST_SCALE) / this.scale;
    this.scale *= ratio;
    this.moveTo({ x: pivot.x - (pivot.x - this.x) * ratio, y: pivot.y - (pivot.y - this.y) * ratio });
  }

  /**
   * @param {Size} frame
   * @param {Size} sheet
   * @param {Point} subject The point of the sheet to keep in sight, if not all of it fits.
   * @param {number} smallestScale
   */
  fit(frame, sheet, subject, smallestScale) {
    this.scale = clamp(Math.min(frame.width / sheet.width, frame.height / sheet.height), smallestScale, 1);
    this.x = offset(frame.width, sheet.width * this.scale, subject.x * this.scale);
    this.y = offset(frame.height, sheet.height * this.scale, subject.y * this.scale);
  }
}

/**
 * Along one axis: centres what fits, and else centres the subject as far as the edges allow.
 * @param {number} space
 * @param {number} extent
 * @param {number} subject
 */
function offset(space, extent, subject) {
  return extent <= space ? (space - extent) / 2 : clamp(space / 2 - subject, space - extent, 0);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
