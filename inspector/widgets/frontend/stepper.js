// The widget's face. A result that names another position than the current one is never shown.

const HELP = "Keys: ← → step, Home and End, n next finding, o overview, / search, Esc deselect";

function banner(tone, title, text = "") {
  return element("div", `oi-banner oi-${tone}`, element("strong", "", title), " ", sentence(text));
}

function render({ model, el }) {
  const get = (name) => model.get(name);
  const send = (message) => model.send(message);
  const state = { filter: "all", tab: "values", digits: "text", camera: {}, seen: null, shown: null };
  const forNow = (name) => (get(name).position === get("position") ? get(name) : null);

  function set(name, value) {
    model.set(name, value);
    model.save_changes();
  }
  const visit = (place) => send({ do: "go", place });
  function go(position) {
    const wanted = Math.max(0, Math.min(get("_header").steps, position));
    if (state.tab === "node") state.tab = "values";
    if (wanted === get("position")) visit({}), paintTabs();
    else set("position", wanted);
  }
  const by = (steps) => () => go(get("position") + steps);
  const place = () => get("_picture").place ?? {};
  const select = (name) => ((state.tab = name === null ? "values" : "node"), name === get("selection") ? paintTabs() : set("selection", name));
  const around = (node) => visit({ mode: "around", calls: place().calls, node });
  const actions = {
    go, visit, select, around,
    click(kind, name) {
      if (kind === "node") select(name);
      else if (kind === "group") state.shown.select(kind, name);
      else if (kind === "more" && place().mode === "around") visit({ ...place(), opened: [...place().opened, name] });
      else if (kind === "more" && place().mode !== "overview") visit({ mode: "around", node: name, hops: 1, opened: [name] });
    },
    enter(kind, name) {
      if (kind === "group") visit({ ...place(), focus: name, expanded: null });
      else if (kind === "node") visit({ mode: "inside", calls: place().calls, node: name });
    },
    expand: (key) => visit({ ...place(), expanded: [...place().expanded, key] }),
    collapse: (key) => visit({ ...place(), expanded: place().expanded.filter((other) => !`${other}.`.startsWith(`${key}.`)) }),
  };

  const parts = Object.fromEntries(["title", "timeline", "error", "notice", "headline", "caption", "panels", "legend", "tabs", "results", "hits"]
    .map((name) => [name, element("div", `oi-${name}`)]));
  const [adapter, counter, progress, strip, filters, crumbs, colouring] =
    ["adapter", "counter", "progress", "strip", "filters", "crumbs", "colouring"].map((name) => element("span", `oi-${name}`));
  parts.error.setAttribute("role", "alert");
  parts.notice.setAttribute("role", "status");
  const slider = Object.assign(element("input"), { type: "range", min: 0 });
  slider.setAttribute("aria-label", "step");
  slider.addEventListener("input", () => go(Number(slider.value)));
  const search = Object.assign(element("input"), { type: "search", placeholder: "search", title: "a node, tensor, operator or provider" });
  search.setAttribute("aria-label", "search");
  let wantsFirstHit = false;
  const pick = (name) => (root.focus({ preventScroll: true }), select(name), name === get("selection") && around(name));
  search.addEventListener("input", () => ((wantsFirstHit = false), send({ do: "search", query: search.value })));
  search.addEventListener("keydown", ({ key }) => key === "Enter" && ((wantsFirstHit = true), paintHits()));
  for (const event of ["focus", "blur"]) search.addEventListener(event, () => paintHits());
  const stepping = element("span", "oi-stepping",
    button("|◀", "first", () => go(0)), button("◀", "back", by(-1)), counter, button("▶", "next", by(1)), button("▶|", "last", () => go(Infinity)), slider);
  const exporting = (label, what) => button(label, `export ${label}`, () => send({ do: "export", what }));
  const hiding = element("style");
  const root = element("div", "onnx-inspector", hiding, parts.title,
    element("div", "oi-row", stepping, button("next finding", "next finding", () => send({ do: "next finding" }), "oi-primary"), progress),
    element("div", "oi-row", filters, strip), parts.timeline, parts.error, parts.headline, parts.caption,
    element("div", "oi-row", crumbs, element("span", "oi-tools", element("span", "oi-search", search, parts.hits), colouring)),
    parts.panels,
    element("div", "oi-row", parts.legend, element("span", "oi-exports", "export ", exporting("SVG", "svg"), exporting("ONNX", "onnx"))),
    parts.notice, parts.tabs, parts.results);
  root.dataset.lmSuppressShortcuts = "true"; // or typing `b` in a field inserts a cell
  root.tabIndex = 0;
  counter.title = HELP;
  const keys = {
    ArrowLeft: by(-1), ArrowRight: by(1), Home: () => go(0), End: () => go(Infinity), Escape: () => select(null),
    n: () => send({ do: "next finding" }), o: () => visit({ mode: "overview" }), "/": () => search.focus(),
  };
  root.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    keys[event.key]();
  });
  // What has the focus may be redrawn, and the keys would then go to the notebook.
  const keepingFocus = (paint) => () => {
    const had = root.contains(document.activeElement);
    paint();
    if (had && !root.contains(document.activeElement)) root.focus({ preventScroll: true });
  };
  el.append(root);

  function paintHeader() {
    const header = get("_header");
    hiding.textContent = `.${header.still}, .jp-OutputArea-child:has(.${header.still}) { display: none !important; }`;
    slider.max = header.steps;
    stepping.hidden = filters.hidden = header.compares;
    fill(parts.title, header.sides.length > 1 && segments(header.sides, header.side, (side) => send({ do: "switch", side })),
      element("strong", "", header.title), header.providers.map(swatch), element("span", "oi-faint", header.facts.join(" · ")), adapter);
  }

  function paintTimeline() {
    const [header, sweep, position] = ["_header", "_sweep", "position"].map(get);
    const badges = sweep.badges ?? "";
    slider.value = position;
    counter.textContent = `step ${position} of ${header.steps}`;
    root.dataset.checked = Boolean(sweep.done);
    const working = `${sweep.seeking ? "seeking" : "checking"} ${sweep.checked ?? 0} of ${header.steps}…`;
    progress.textContent = sweep.done ? sweep.conclusion : sweep.failed ? "The check failed." : working;
    const choose = (filter) => ((state.filter = filter), keepingFocus(paintTimeline)(), position || paintTabs());
    const found = badges.split("x").length - 1;
    fill(filters, segments([["all", "all steps"], ["findings", `findings ${found}`], ["refusals", `refusals ${header.refused}`]], state.filter, choose));
    fill(strip, badgeStrip(header.steps, badges, position, go));
    fill(parts.timeline, {
      all: () => element("div", "oi-row", timelineRows(header, badges, position, go)),
      findings: () => (sweep.findings?.length ? findingList(sweep.findings, go, select) : sweep.done ? "No finding." : "Still checking…"),
      refusals: () => (header.refused ? refusalList(header.refusals, visit) : "No pass refused anything."),
    }[state.filter]());
    parts.timeline.hidden = !header.steps && state.filter === "all";
  }

  function paintPicture() {
    const [picture, header] = [forNow("_picture"), get("_header")];
    parts.panels.classList.toggle("oi-stale", !picture);
    if (!picture) return parts.caption.classList.add("oi-stale");
    const here = picture.place;
    const seen = JSON.stringify([header.side, picture.position, here]);
    if (seen !== state.seen) [state.seen, state.camera] = [seen, {}];
    state.shown?.release();
    state.shown = pictures(picture.panels, state.camera, actions);
    state.shown.select("node", get("selection"));
    fill(parts.panels, state.shown.figures);
    parts.panels.dataset.mode = here.mode;
    parts.panels.style.setProperty("--wanted", `${state.shown.height + 16}px`);
    parts.caption.classList.remove("oi-stale");
    fill(parts.caption, sentence(picture.caption));
    const hops = (more) => () => visit({ ...here, hops: Math.max(0, here.hops + more) });
    fill(crumbs,
      picture.position > 0 && segments(["step", "overview"], here.mode, (mode) => visit({ mode })),
      picture.crumbs.flatMap(({ label, place: there }, i) => [i > 0 && "›", button(label, `show ${label}`, () => visit(there), "oi-link")]),
      here.mode === "refusal" && !picture.position && button("overview", "overview", () => visit({})),
      here.mode === "around" && [button("− hop", "one hop less", hops(-1)), button("+ hop", "one hop more", hops(1))]);
    fill(colouring, "colour by ", menu("colour by", header.colourings, picture.colouring, (chosen) => send({ do: "colour", by: chosen })));
    fill(parts.legend, picture.legend.map(swatch));
    if (state.tab === "diff") paintTabs();
    requestAnimationFrame(() => Object.assign(root.dataset, { step: picture.position, mode: here.mode }));
  }

  function paintHeadline() {
    const [verdict, sweep] = [forNow("_verdict"), get("_sweep")];
    root.dataset.verdict = verdict?.status ?? "";
    if (verdict) {
      const made = banner(verdict.finding ? "changed" : verdict.status, `${verdict.finding ? "✕" : SIGNS[verdict.status]} ${verdict.status}`, verdict.headline);
      if (verdict.finding) made.prepend(exporting("repro", "repro"));
      fill(parts.headline, made);
    } else if (get("position") === 0 && sweep.done) {
      const made = banner(sweep.findings.length ? "changed" : sweep.is_open ? "not-run" : "same", sweep.conclusion, sweep.findings[0]?.text);
      if (sweep.findings[0]?.node) made.prepend(exporting("repro", "repro"));
      fill(parts.headline, made);
    } else fill(parts.headline, banner("plain", "", sweep.failed && get("position") === 0 ? "Not checked." : "Checking…"));
  }

  const explorerOf = (name) => forNow(name) && explorer(get(name), state.digits, (wish) => send({ do: "explore", of: name, ...wish }));
  const tabs = {
    values() {
      const [verdict, sweep, header] = [forNow("_verdict"), get("_sweep"), get("_header")];
      if (get("position") === 0) {
        return [
          state.filter === "findings" ? [] : findingList(sweep.findings ?? [], go, select),
          element("div", "oi-row", (sweep.leads ?? []).map(([name, role]) => button(`${role}: ${name.slice(-40)}`, `go to ${name}`, () => select(name), "oi-chip"))),
          state.filter !== "refusals" && refusalList(header.refusals.slice(0, 5), visit),
          [...(sweep.notes ?? []), ...header.notes].map((note) => sentence(note, "div", "oi-faint")),
        ].flat();
      }
      if (!verdict) return [];
      const result = verdict.edited ?? verdict;
      const more = forNow("_step_values")?.summary;
      return [
        verdict.edited && banner(result.status, `${SIGNS[result.status]} ${result.status}`, `On the edited values: ${result.why}`),
        element("div", "oi-rows", result.rows),
        element("div", "oi-row", verdict.parting.map(([tensor, node]) => button(`parts at ${tensor.slice(-40)}`, `go to ${node}`, () => select(node), "oi-chip"))),
        result.tables.map((tensor) => twoByTwo(tensor, result.columns, state.digits)),
        sentence(verdict.details.join(" "), "div", "oi-details"),
        verdict.inputs.length > 0 && inputEditor(verdict, send),
        more?.size > 5 && explorerOf("_step_values"),
      ].flat();
    },
    node() {
      const node = forNow("_node");
      if (node?.name !== get("selection")) return [];
      return [nodePanel(node, actions), get("_node_values").name === node.name && explorerOf("_node_values"), ...kernelSources(node)];
    },
    diff: () => (forNow("_picture")?.text ? textPanel(get("_picture").text) : []),
    causes: () => (forNow("_causes") ? causesPanel(get("_causes"), select) : (send({ do: "causes" }), ["Measuring the copies…"])),
  };

  function paintTabs() {
    const [position, hasNode] = [get("position"), get("selection") !== null];
    if ((state.tab === "node" && !hasNode) || (state.tab === "diff" && !position)) state.tab = "values";
    const offered = [["values", position ? "values" : "summary"], hasNode && "node", position > 0 && ["diff", "text diff"], ["causes", "why on the CPU?"]];
    const change = (name) => (value) => ((state[name] = value), keepingFocus(paintTabs)());
    const hasValues = state.tab === "node" || (state.tab === "values" && position > 0);
    fill(parts.tabs, segments(offered, state.tab, change("tab")), hasValues && digitsSwitch(state.digits, change("digits")));
    fill(parts.results, tabs[state.tab]());
  }

  function paintHits() {
    const hits = get("_hits");
    const isCurrent = search.value.trim() && hits.query === search.value && document.activeElement === search;
    fill(parts.hits, isCurrent && hitList(hits, pick));
    if (isCurrent && wantsFirstHit && hits.total) (wantsFirstHit = false), pick(hits.hits[0].node);
  }

  const onTab = (name) => () => state.tab === name && paintTabs();
  const paintError = () => fill(parts.error, [get("_header").failure, get("_error")].map((text) => text && sentence(text, "div")));
  function paintExplorer(tab, name) {
    // Only the explorer is replaced, so that text in the editor above it is kept.
    const [old, made] = [parts.results.querySelector(".oi-explorer"), state.tab === tab && explorerOf(name)];
    if (old && made) old.replaceWith(made);
    else if (made && tab === "values") get(name).summary.size > 5 && forNow("_verdict") && parts.results.append(made);
    else if (made) paintTabs();
  }
  const painters = {
    _header: [paintHeader, paintTimeline, paintError, paintTabs],
    position: [paintTimeline, paintPicture, paintHeadline, paintTabs],
    selection: [() => ((state.tab = get("selection") === null ? "values" : "node"), state.shown?.select("node", get("selection"))), paintTabs],
    _picture: [paintPicture],
    _verdict: [paintHeadline, onTab("values")],
    _sweep: [paintTimeline, paintHeadline, () => get("position") === 0 && get("_sweep").done && onTab("values")()],
    _node: [onTab("node")],
    _step_values: [() => paintExplorer("values", "_step_values")],
    _node_values: [() => get("_node_values").name === get("selection") && paintExplorer("node", "_node_values")],
    _causes: [onTab("causes")],
    _hits: [paintHits],
    _adapter: [() => (adapter.textContent = `adapter: ${get("_adapter")}`)],
    _notice: [() => fill(parts.notice, get("_notice"))],
    _error: [paintError],
  };
  for (const [name, paints] of Object.entries(painters)) model.on(`change:${name}`, keepingFocus(() => paints.forEach((paint) => paint())));
  for (const name of ["_header", "selection", "position", "_adapter", "_notice"]) painters[name].forEach((paint) => paint());
  return () => state.shown?.release();
}

export default { render };
