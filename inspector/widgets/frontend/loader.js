// Links a widget's modules in the browser, without a request to any server. assets.py appends the call of `load`.

/**
 * Gives each module a blob address, and imports it from there.
 * @param {[name: string, pieces: string[]][]} modules Each comes after those that it imports, so the entry is last.
 *   Its pieces are source text and the names of imported modules, in turn.
 * @returns {Promise<unknown>} The entry's default export.
 */
export async function load(modules) {
  /** @type {Map<string, string>} */
  const addresses = new Map();
  for (const [name, pieces] of modules) {
    const source = pieces.map((piece, i) => (i % 2 ? addresses.get(piece) : piece)).join("");
    const label = `\n//# sourceURL=inspector/${name}`; // names the file in stack traces and in the debugger
    addresses.set(name, URL.createObjectURL(new Blob([source + label], { type: "text/javascript" })));
  }
  try {
    // All at once, or the browser would fetch them one level of imports at a time.
    const loaded = await Promise.all([...addresses.values()].map((address) => import(address)));
    return loaded.at(-1).default;
  } finally {
    addresses.forEach((address) => URL.revokeObjectURL(address));
  }
}
