// The timeline: one row for each pass and kind of step, and a badge for each step near the current one.

const BADGES = {
  "=": ["✓", "same", "same"], "~": ["≈", "rounding", "rounding"], x: ["✕", "changed", "a finding"],
  "?": ["?", "not-run", "not run"], ".": ["…", "plain", "not checked yet"],
};
const BADGES_SHOWN = 25;

function timelineRows(header, badges, position, go) {
  const rows = header.rows.map((row) => ({ ...row, count: 0, tally: {} }));
  header.row_of.forEach((index, step) => {
    const [row, badge] = [rows[index], badges[step] ?? "."];
    row.first ??= step + 1;
    row.count += 1;
    row.tally[badge] = (row.tally[badge] ?? 0) + 1;
  });
  return rows.map(({ pass, kind, count, first, tally }, index) => {
    const marks = Object.entries(tally).map(([badge, number]) =>
      element("span", `oi-tally oi-${BADGES[badge][1]}`, BADGES[badge][0] + (number < count ? number : "")));
    const label = `${pass} ▸ ${kind} × ${count.toLocaleString("en")}`;
    const made = button([label, ...marks], `go to ${label}`, () => go(first), "oi-chip");
    made.setAttribute("aria-pressed", header.row_of[position - 1] === index);
    return made;
  });
}

function badgeStrip(steps, badges, position, go) {
  const first = Math.max(1, Math.min(position - (BADGES_SHOWN >> 1), steps - BADGES_SHOWN + 1));
  return Array.from({ length: Math.min(steps, BADGES_SHOWN) }, (_, i) => {
    const [sign, tone, meaning] = BADGES[badges[first + i - 1] ?? "."];
    const made = button(sign, `step ${first + i}: ${meaning}`, () => go(first + i), `oi-badge oi-${tone}`);
    made.setAttribute("aria-pressed", first + i === position);
    return made;
  });
}

function findingList(findings, go, select) {
  return findings.map(({ position, node, count, text }) => element("div", "",
    position && button(`✕ step ${position}${times(count)}`, `go to the finding at step ${position}`, () => go(position), "oi-chip oi-changed"),
    node && button(`✕ node${times(count)}`, `go to ${node}`, () => select(node), "oi-chip oi-changed"),
    " ", sentence(text)));
}

function refusalList(refusals, visit) {
  return element("div", "oi-refusals", refusals.map(({ gate, count, index, text }) => element("div", "",
    button(`⊘ ${gate}${times(count)}`, `show the ${gate} refusal`, () => visit({ mode: "refusal", refusal: index }), "oi-chip"),
    " ", sentence(text))));
}
