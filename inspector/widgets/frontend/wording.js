// Signs and numbers, written the same way everywhere.

/** @import { Tone } from "./protocol.js" */

/** @type {Record<Tone, string>} */
export const SIGNS = { plain: "…", aside: "", same: "✓", rounding: "≈", changed: "✕", broken: "✕", "not-run": "?" };

/** @param {number} number */
export function withCommas(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return number === 1 ? `1 ${noun}` : `${withCommas(number)} ${noun}s`;
}

/** @param {number} count */
export function times(count) {
  return count > 1 ? ` × ${withCommas(count)}` : "";
}
