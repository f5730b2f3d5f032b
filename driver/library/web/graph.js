// The left half of the page: blocks and edges, and the links between uses and definitions.

/** @param {Quad} quad */
function quadText(quad) {
  return quad.parts.map((part) => (typeof part === "string" ? part : part[0])).join("");
}

/** @param {Code} code */
function allQuads(code) {
  return code.blocks.flatMap((block) => block.quads);
}

/** @param {Code} code */
function drawCode(code) {
  const { drawing } = code;
  const successors = code.blocks.map(() => /** @type {string[]} */ ([]));
  for (const [from, to] of code.edges) successors[from].push(code.blocks[to].label);
  let place = 0;
  const blocks = code.blocks.map(({ label, quads }, block) => {
    // A listing has no arrows, so it names the successors.
    const targets = drawing ? [] : successors[block];
    const heading = [element("span", "", [label]), element("small", "", [targets.length ? `→ ${targets.join(" ")}` : ""])];
    const rows = quads.map((quad) => quadRow(quad, place++));
    const children = [element("div", "label", heading), element("div", "edge-facts"), ...rows, element("div", "edge-facts")];
    const box = element("div", "block", children, { "data-block": block });
    if (drawing) {
      const [left, top, width, height] = drawing.boxes[block].map((pixels) => `${pixels}px`);
      Object.assign(box.style, { left, top, width, height });
    }
    return box;
  });
  showCanvas(drawing ? [edgeLayer(code, drawing), ...blocks] : blocks, drawing);
}

/** @param {Child[]} children @param {Drawing | null} drawing */
function showCanvas(children, drawing) {
  const graph = byId("graph");
  const [width, height] = drawing ? drawing.size.map((pixels) => `${pixels}px`) : ["", ""];
  Object.assign(graph.style, { width, height });
  graph.classList.toggle("drawn", drawing !== null);
  fill(graph, children);
}

/** @param {Quad} quad @param {number} place */
function quadRow(quad, place) {
  const parts = quad.parts.map((part, at) =>
    typeof part === "string" ? part : element("span", "use", [part[0]], { "data-part": at }),
  );
  const title = (quad.line ? `line ${quad.line}: ` : "") + quadText(quad);
  const children = [element("span", "", parts), element("small", "", [quad.defines ?? ""])];
  return element("div", "quad", children, { "data-quad": place, title });
}

/** @param {Code} code @param {Drawing} drawing */
function edgeLayer(code, drawing) {
  const edges = code.edges.map(([from, to, label, isBack], place) => {
    const [path, [x, y], end, heading] = drawing.paths[place];
    const arrowhead = { points: "0,0 -8,-3.5 -8,3.5", transform: `translate(${end.join(" ")}) rotate(${heading})` };
    const children = [
      element("path", "", [], { d: path }),
      element("polygon", "", [], arrowhead),
      element("text", "", [label], { x, y }),
    ];
    return element("g", `edge ${label} ${isBack ? "back" : ""}`, children, { "data-from": from, "data-to": to });
  });
  return element("svg", "", edges, { width: drawing.size[0], height: drawing.size[1] });
}

/** @param {string} selector @param {string} className @param {(item: HTMLElement) => boolean} test */
function flag(selector, className, test) {
  for (const item of all(selector)) item.classList.toggle(className, test(item));
}

/** @param {string} selector */
function reveal(selector) {
  document.querySelector(selector)?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * Marks the definitions that reach a use or, for a whole quad, the uses that it reaches.
 * @param {Code} code
 * @param {number} quad -1 for none.
 * @param {number} part -1 for the whole quad.
 */
function markChains(code, quad, part) {
  const quads = allQuads(code);
  /** @param {HTMLElement} item */
  const placeOf = (item) => Number(item.closest(".quad")?.getAttribute("data-quad"));
  /** @param {HTMLElement} use */
  const partOf = (use) => quads[placeOf(use)].parts[Number(use.dataset.part)];
  const use = quads[quad]?.parts[part];
  const definers = Array.isArray(use) ? use[1] : [];
  flag(".quad", "selected", (row) => placeOf(row) === quad);
  flag(".quad", "reaches", (row) => definers.includes(placeOf(row)));
  flag(".use", "selected", (item) => partOf(item) === use);
  flag(".use", "reached", (item) => quad >= 0 && !use && /** @type {number[]} */ (partOf(item)[1]).includes(quad));

  /** @param {number} place */
  const link = (place) => {
    const { defines, line } = quads[place] ?? {};
    const text = place < 0 ? "its value on entry" : `${defines ? `${defines}: ` : ""}${quadText(quads[place])}`;
    return button([text + (line ? ` (line ${line})` : "")], () => reveal(`[data-quad="${Math.max(place, 0)}"]`));
  };
  const users = [...new Set(all(".use.reached").map(placeOf))];
  /** @type {Child[]} */
  let status = ["Click a register that is read to see its definitions, or a quad to see its uses."];
  if (use) status = [element("code", "", [use[0]]), definers.length ? " comes from" : " is never reached", ...definers.map(link)];
  else if (users.length) status = [element("code", "", [quadText(quads[quad])]), " is used by", ...users.map(link)];
  fill(byId("status"), status);
}
