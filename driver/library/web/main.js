// What is being looked at, and the controls and keys that change it.

/** @type {Index} */
const index = JSON.parse(byId("index").textContent ?? "");
/** @type {FunctionData} */
let data = { versions: [], steps: [], listing: "", note: "This program has no functions." };
/** A block, quad or part of -1 means that none is selected. */
const state = { version: 0, analysis: 0, round: 0, block: -1, quad: -1, part: -1, step: 0, zoom: 1, showsPasses: false };

/** @returns {Version | undefined} */
function version() {
  return data.versions[state.version];
}

/** @param {string} id @param {boolean} isPressed */
function press(id, isPressed) {
  byId(id).setAttribute("aria-pressed", String(isPressed));
}

/** @param {number} value @param {number} count */
function within(value, count) {
  return Math.max(0, Math.min(value, count - 1));
}

function listFunctions() {
  const [wanted, picker] = [field("filter").value.toLowerCase(), field("function")];
  const chosen = picker.value || String(index.first);
  const options = index.functions.flatMap(([name, quads], value) =>
    name.toLowerCase().includes(wanted) ? [element("option", "", [`${name} (${quads} quads)`], { value })] : [],
  );
  fill(picker, options);
  if (options.some((option) => option.getAttribute("value") === chosen)) picker.value = chosen;
}

/** A function's data is parsed only when it is chosen, so that a page of thousands opens at once. */
function showFunction() {
  const chosen = field("function").value;
  if (chosen) data = JSON.parse((document.getElementById(`function-${chosen}`) ?? byId("function-named")).textContent ?? "");
  field("optimised").disabled = data.versions.length < 2;
  fill(byId("steps"), data.steps.map(({ pass }, step) => button([`${step + 1} ${pass}`], () => showStep(step))));
  showStep(0);
  showVersion(state.version);
}

/** @param {number} chosen */
function showVersion(chosen) {
  Object.assign(state, { version: within(chosen, data.versions.length), block: -1, quad: -1, part: -1 });
  press("as-written", state.version === 0);
  press("optimised", state.version === 1);
  const code = version()?.code;
  fill(byId("notes"), [...(data.note ? [data.note] : []), ...(code?.notes ?? [])].map(note));
  if (code) drawCode(code);
  else showCanvas([element("pre", "", [data.listing])], null);
  zoom(Math.max(0.7, Math.min(1, fittingZoom(false))));
  byId("scroller").scrollTo(0, 0);
  document.querySelector(".drawn .label")?.scrollIntoView({ block: "nearest", inline: "center" });
  showAnalysis(state.analysis);
  select(-1);
}

/** @param {number} chosen */
function showAnalysis(chosen) {
  state.analysis = (chosen + index.analyses.length) % index.analyses.length;
  field("analysis").value = index.analyses[state.analysis].name;
  byId("summary").textContent = index.analyses[state.analysis].summary;
  showRound(Infinity);
}

/** @param {number} chosen */
function showRound(chosen) {
  const flow = version()?.findings[state.analysis].flow ?? null;
  const count = flow?.rounds.length ?? 0;
  state.round = within(chosen, count);
  byId("rounds").hidden = count < 2;
  Object.assign(field("round"), { max: count - 1, value: state.round });
  byId("round-name").textContent = flow && roundName(flow, state.round);
  showFactsInBlocks(flow, state.round);
  showFindings();
}

function showFindings() {
  const shown = version();
  if (shown) showTables(shown.code, shown.findings[state.analysis], state.round, state.block);
  else fill(byId("tables"), ["The page holds no facts for this function."]);
  flag("[data-block]", "selected", (item) => Number(item.dataset.block) === state.block);
}

/** @param {number} block @param {number} quad @param {number} part */
function select(block, quad = -1, part = -1) {
  const [code, hasMoved] = [version()?.code, block !== state.block];
  Object.assign(state, { block, quad, part });
  if (code) markChains(code, quad, part);
  else fill(byId("status"), []);
  flag(".edge", "near", ({ dataset }) => [dataset.from, dataset.to].includes(String(block)));
  if (hasMoved) showFindings();
}

/** Selects the block, quad or use that an element is part of. @param {Element | undefined} item */
function selectAround(item) {
  /** @param {string} name */
  const around = (name) => Number(item?.closest(`[data-${name}]`)?.getAttribute(`data-${name}`) ?? -1);
  select(around("block"), around("quad"), around("part"));
}

/** Moves the selection to the next or previous block or use. @param {string} selector @param {number} by */
function moveAlong(selector, by) {
  const items = all(selector);
  const from = items.findIndex((item) => item.classList.contains("selected"));
  const inBlock = items.findIndex((item) => item.closest(".block.selected"));
  selectAround(items[within(from < 0 ? inBlock : from + by, items.length)]);
  reveal(`${selector}.selected`);
}

/** @param {number} chosen */
function showStep(chosen) {
  state.step = within(chosen, data.steps.length);
  all("#steps button").forEach((item, step) => item.setAttribute("aria-pressed", String(step === state.step)));
  const nothing = data.versions.length ? `\`${index.pipeline}\` left this function as it was.` : "The page holds no passes for this function.";
  fill(byId("step"), data.steps.length ? stepContent(data.steps[state.step]) : prose(nothing));
  reveal('#steps [aria-pressed="true"]');
}

/** @param {boolean} showsPasses */
function showPanel(showsPasses) {
  state.showsPasses = showsPasses;
  press("show-facts", !showsPasses);
  press("show-passes", showsPasses);
  byId("facts").hidden = showsPasses;
  byId("passes").hidden = !showsPasses;
}

/** @param {boolean} fitsHeight */
function fittingZoom(fitsHeight) {
  const [size, { clientWidth, clientHeight }] = [version()?.code.drawing?.size, byId("scroller")];
  return size ? Math.min((clientWidth - 16) / size[0], fitsHeight ? clientHeight / size[1] : Infinity) : 1;
}

/** Zooms about the middle of what is in view. @param {number} factor */
function zoom(factor) {
  const [scroller, old] = [byId("scroller"), state.zoom];
  const { scrollLeft, scrollTop, clientWidth, clientHeight } = scroller;
  state.zoom = Math.max(0.05, Math.min(factor, 2));
  byId("graph").style.zoom = String(state.zoom);
  /** @param {number} start @param {number} length */
  const scaled = (start, length) => ((start + length / 2) * state.zoom) / old - length / 2;
  scroller.scrollTo(scaled(scrollLeft, clientWidth), scaled(scrollTop, clientHeight));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

/** @param {number} by */
function moveFunction(by) {
  const picker = /** @type {HTMLSelectElement} */ (byId("function"));
  picker.selectedIndex = within(picker.selectedIndex + by, picker.length);
  showFunction();
}

/** @param {number} by */
function advance(by) {
  if (state.showsPasses) showStep(state.step + by);
  else showRound(state.round + by);
}

/** @type {Record<string, () => void>} */
const keys = {
  ArrowLeft: () => advance(-1),
  ArrowRight: () => advance(1),
  j: () => moveAlong(".block", 1),
  k: () => moveAlong(".block", -1),
  u: () => moveAlong(".use", 1),
  U: () => moveAlong(".use", -1),
  a: () => showAnalysis(state.analysis + 1),
  A: () => showAnalysis(state.analysis - 1),
  f: () => moveFunction(1),
  F: () => moveFunction(-1),
  p: () => showPanel(!state.showsPasses),
  o: () => showVersion(1 - state.version),
  t: switchTheme,
  "+": () => zoom(state.zoom * 1.25),
  "=": () => zoom(state.zoom * 1.25),
  "-": () => zoom(state.zoom / 1.25),
  0: () => zoom(Math.min(1, fittingZoom(true))),
  "/": () => byId(byId("filter").hidden ? "function" : "filter").focus(),
  "?": () => byId("help").togglePopover(),
  Escape: () => {
    byId("help").hidePopover();
    select(-1);
  },
};

/** @type {Record<string, () => void>} */
const clicks = {
  "as-written": () => showVersion(0),
  optimised: () => showVersion(1),
  "show-facts": () => showPanel(false),
  "show-passes": () => showPanel(true),
  "zoom-in": keys["+"],
  "zoom-out": keys["-"],
  "zoom-fit": keys[0],
  theme: switchTheme,
};

for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
byId("function").addEventListener("change", showFunction);
byId("round").addEventListener("input", () => showRound(Number(field("round").value)));
byId("analysis").addEventListener("change", () => showAnalysis(index.analyses.findIndex(({ name }) => name === field("analysis").value)));
byId("graph").addEventListener("click", ({ target }) => selectAround(/** @type {Element} */ (target)));
byId("tables").addEventListener("click", ({ target }) => {
  const row = /** @type {Element} */ (target).closest("[data-block]");
  if (row) selectAround(row);
  reveal(".block.selected");
});
byId("filter").addEventListener("input", () => {
  const before = field("function").value;
  listFunctions();
  if (field("function").value !== before) showFunction();
});
document.addEventListener("keydown", (event) => {
  if (event.target === byId("filter")) {
    if (event.key === "Enter") byId("scroller").focus();
  } else if (Object.hasOwn(keys, event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    keys[event.key]();
  }
});

document.title = `${index.file} – quad view`;
byId("file").textContent = index.file;
byId("filter").hidden = index.functions.length < 10;
fill(byId("analysis"), index.analyses.map(({ name }) => element("option", "", [name], { value: name })));
state.analysis = Math.max(0, index.analyses.findIndex(({ name }) => name === "reaching-defs"));
showPanel(false);
listFunctions();
showFunction();
