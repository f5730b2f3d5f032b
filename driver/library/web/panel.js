// The right half of the page: an analysis's tables, and what each pass did.

/** @param {Flow} flow @param {number} set */
function spelled(flow, set) {
  return flow.sets[set].map((fact) => flow.facts[fact]);
}

/**
 * A block's `in` (side 0) or `out` (side 1) after a round, against the round before.
 * @param {Flow} flow @param {number} round @param {number} block @param {number} side @param {boolean} canOpen
 */
function roundFacts(flow, round, block, side, canOpen) {
  const [now, before] = [round, Math.max(round - 1, 0)].map((each) => spelled(flow, flow.rounds[each][block][side]));
  return factSet(now, before, canOpen);
}

/** @param {Flow | null} flow @param {number} round */
function showFactsInBlocks(flow, round) {
  all(".edge-facts").forEach((line, place) => {
    const [block, side] = [place >> 1, place & 1];
    const set = flow && [element("small", "", [side ? "out" : "in"]), roundFacts(flow, round, block, side, false)];
    fill(line, set ? [element("span", "", set)] : []);
    line.title = flow ? spelled(flow, flow.rounds[round][block][side]).join(", ") : "";
  });
}

/** @param {Flow} flow @param {number} round */
function roundName(flow, round) {
  const last = flow.rounds.length - 1;
  if (round === last) return `Round ${round}: the fixed point`;
  return round === 0 ? "The initial guess" : `Round ${round} of ${last}, ${flow.isForward ? "top down" : "bottom up"}`;
}

/** @param {Code} code @param {Flow} flow @param {number} round */
function blockTable(code, flow, round) {
  /** @type {[number, Child[]][]} */
  const rows = code.blocks.map(({ label }, block) => {
    const genKill = (flow.genKill[block] ?? []).map((set) => factSet(spelled(flow, set)));
    return [block, [label, ...genKill, ...[0, 1].map((side) => roundFacts(flow, round, block, side, true))]];
  });
  return table("blocks", ["block", ...(flow.genKill.length ? ["gen", "kill"] : []), "in", "out"], rows);
}

/** Each quad's facts, with what the quad changes marked. @param {Code} code @param {Flow} flow @param {number} block */
function quadTable(code, flow, block) {
  const first = code.blocks.slice(0, block).reduce((count, { quads }) => count + quads.length, 0);
  /** @type {[null, Child[]][]} */
  const rows = code.blocks[block].quads.map((quad, place) => {
    const [before, after] = flow.quads[first + place].map((set) => spelled(flow, set));
    const sets = flow.isForward ? [factSet(before), factSet(after, before)] : [factSet(before, after), factSet(after)];
    return [null, [quadText(quad), ...sets]];
  });
  const made = table("quads", ["quad", "in", "out"], rows);
  fill(made.children[0], [`Quads of ${code.blocks[block].label}, at the fixed point`]);
  return made;
}

/** @param {Code} code @param {Findings} findings @param {number} round @param {number} block -1 for none. */
function showTables(code, { flow, tables, note: remark }, round, block) {
  /** @type {Child[]} */
  const shown = remark ? [note(remark)] : [];
  if (flow?.quads.length && block >= 0) shown.push(quadTable(code, flow, block));
  if (flow) shown.push(blockTable(code, flow, round));
  for (const { name, columns, rows } of tables) {
    shown.push(table(name, columns, rows.map(([about, cells]) => [about, cells.map(cellContent)])));
  }
  fill(byId("tables"), shown);
}

/** @param {Step} step */
function stepContent({ pass, diff, reasons }) {
  /** @type {Record<string, string>} */
  const classes = { "+": "added", "-": "removed", "@": "gap" };
  const lines = diff.map((line) => element("div", classes[line[0]], [line === "@" ? "⋯" : line]));
  const items = reasons.map(([line, message]) => element("li", "", prose((line ? `line ${line}: ` : "") + message)));
  const why = items.length ? [element("h2", "", ["Reasons"]), element("ul", "reasons", items)] : [];
  return [...why, element("h2", "", [`What ${pass} changed`]), element("pre", "diff", lines)];
}
