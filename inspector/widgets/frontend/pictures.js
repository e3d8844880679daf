// The pictures. Before and after have one layout and one camera, so what does not change does not move.

const SMALLEST_OPENING_SCALE = 0.75;
const SVG = "http://www.w3.org/2000/svg";

// A small round button in the top right corner of a box or a frame.
function cornerButton(group, sign, name, action) {
  const { x, y, width } = group.querySelector("rect");
  const made = document.createElementNS(SVG, "g");
  made.innerHTML = `<rect x="-7" y="-7" width="14" height="14" rx="3"/><text y="4" text-anchor="middle">${sign}</text>`;
  made.setAttribute("transform", `translate(${x.baseVal.value + width.baseVal.value - 11} ${y.baseVal.value + 11})`);
  made.setAttribute("class", "oi-corner");
  made.setAttribute("role", "button");
  made.setAttribute("aria-label", `${name} ${group.querySelector("text").textContent}`);
  made.addEventListener("click", (event) => (event.stopPropagation(), action()));
  group.append(made);
}

function drawing(panel, actions) {
  const sheet = element("div", "oi-sheet");
  sheet.innerHTML = panel.svg; // written by an XML library, with names as text only
  for (const box of sheet.querySelectorAll("[data-box]")) {
    const [kind, name] = panel.boxes[box.dataset.box];
    Object.assign(box.dataset, { kind, name });
    box.addEventListener("click", () => actions.click(kind, name));
    box.addEventListener("dblclick", () => actions.enter(kind, name));
    if (kind === "group") cornerButton(box, "+", "expand", () => actions.expand(name));
  }
  for (const frame of sheet.querySelectorAll("[data-frame]")) {
    const key = panel.frames[frame.dataset.frame];
    if (key !== null) cornerButton(frame, "−", "collapse", () => actions.collapse(key));
  }
  return sheet;
}

// `camera` is kept by the caller, so that a redrawn picture of the same place stays where it was.
function pictures(panels, camera, actions) {
  const sheets = panels.map((panel) => drawing(panel, actions));
  const frames = sheets.map((sheet) => Object.assign(element("div", "oi-frame", sheet), { tabIndex: 0 }));
  const size = sheets[0].querySelector("svg").viewBox.baseVal;
  const room = () => [frames[0].clientWidth, frames[0].clientHeight];
  const place = () => sheets.forEach(({ style }) => (style.transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`));

  function zoom(factor, [cx, cy] = room().map((extent) => extent / 2)) {
    const ratio = Math.min(6, Math.max(0.05, camera.scale * factor)) / camera.scale;
    Object.assign(camera, { x: cx - (cx - camera.x) * ratio, y: cy - (cy - camera.y) * ratio, scale: camera.scale * ratio, moved: true });
    place();
  }
  function fit(smallest) {
    const [w, h] = room();
    const scale = Math.max(smallest, Math.min(1, w / size.width, h / size.height));
    // What does not fit is shifted so that the selection or the change is in sight.
    const marked = panels.map((panel, i) => sheets[i].querySelector(`[data-box="${panel.marked[0]}"]`));
    const wanted = [...sheets.map((sheet) => sheet.querySelector(".oi-selected")), ...marked, sheets[0].querySelector("[data-box]")].find(Boolean);
    const box = wanted?.getBBox() ?? { x: 0, y: 0, width: 0, height: 0 };
    const along = (space, extent, centre) => (extent <= space ? (space - extent) / 2 : Math.min(0, Math.max(space - extent, space / 2 - centre)));
    const x = along(w, size.width * scale, (box.x + box.width / 2) * scale);
    Object.assign(camera, { x, y: along(h, size.height * scale, (box.y + box.height / 2) * scale), scale, moved: false });
    place();
  }

  for (const frame of frames) {
    // A bare wheel scrolls the notebook until the picture has been clicked.
    frame.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey && document.activeElement !== frame) return;
      event.preventDefault();
      const outer = frame.getBoundingClientRect();
      zoom(Math.exp(-event.deltaY / 500), [event.clientX - outer.x, event.clientY - outer.y]);
    }, { passive: false });
    let grip = null;
    frame.addEventListener("pointerdown", (event) => (grip = { x: event.clientX - camera.x, y: event.clientY - camera.y }));
    frame.addEventListener("pointermove", (event) => {
      if (!grip || !event.buttons) return;
      const [x, y] = [event.clientX - grip.x, event.clientY - grip.y];
      // Capturing before a drag has begun would swallow clicks on nodes.
      if (!frame.hasPointerCapture(event.pointerId) && Math.hypot(x - camera.x, y - camera.y) < 4) return;
      frame.setPointerCapture(event.pointerId);
      Object.assign(camera, { x, y, moved: true });
      place();
    });
    frame.addEventListener("lostpointercapture", () => (grip = null));
  }

  const tools = element("div", "oi-zoom",
    button("+", "zoom in", () => zoom(1.3)), button("−", "zoom out", () => zoom(1 / 1.3)),
    button("fit", "fit", () => (fit(0), (camera.moved = true))));
  const figures = panels.map((panel, i) =>
    element("figure", "oi-panel", frames[i], panel.title && element("figcaption", "", panel.title), i === panels.length - 1 && tools));
  // A notebook may attach the widget long after it is rendered.
  const sized = new ResizeObserver(() => frames[0].clientWidth && (camera.moved ? place() : fit(SMALLEST_OPENING_SCALE)));
  sized.observe(frames[0]);
  return {
    figures,
    height: size.height,
    release: () => sized.disconnect(),
    select(kind, name) {
      for (const box of sheets.flatMap((sheet) => [...sheet.querySelectorAll("[data-box]")])) {
        box.classList.toggle("oi-selected", box.dataset.kind === kind && box.dataset.name === name);
      }
    },
  };
}
