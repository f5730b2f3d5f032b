// Builds elements. Text from the program only ever becomes text nodes and attribute values.

/** How many facts a set shows until it is opened. */
const SHOWN_FACTS = 24;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function field(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} selector */
function all(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {Child[]} children
 * @param {Record<string, string | number>} attributes
 */
function element(tag, className = "", children = [], attributes = {}) {
  const isSvg = ["svg", "g", "path", "polygon", "text"].includes(tag);
  const made = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (className) made.setAttribute("class", className);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  for (const child of children) made.append(child);
  return made;
}

/** @param {Element} parent @param {Child[]} children */
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

/** @param {Child[]} children @param {() => void} action */
function button(children, action) {
  const made = element("button", "", children, { type: "button" });
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    action();
  });
  return made;
}

/** A sentence in which `this` is code. @param {string} text */
function prose(text) {
  return text.split("`").map((piece, place) => (place % 2 ? element("code", "", [piece]) : piece));
}

/** @param {string} text */
function note(text) {
  return element("p", "note", prose(text));
}

/**
 * A set of facts. Against an earlier set, the new ones are marked and the lost ones struck out.
 * @param {string[]} facts
 * @param {string[]} earlier
 * @param {boolean} canOpen Whether a long set gets a button that shows the rest.
 */
function factSet(facts, earlier = facts, canOpen = true) {
  const [now, before] = [new Set(facts), new Set(earlier)];
  const shown = [...facts, ...earlier.filter((fact) => !now.has(fact))];
  const comma = shown.some((fact) => fact.includes(" ")) ? "," : "";
  /** @param {string} fact @param {number} place */
  const item = (fact, place) => {
    const tag = before.has(fact) ? (now.has(fact) ? "span" : "del") : "mark";
    return [element(tag, "fact", [fact + (place + 1 < shown.length ? comma : "")]), " "];
  };
  const set = element("span", "", shown.length ? shown.slice(0, SHOWN_FACTS).flatMap(item) : ["∅"]);
  if (canOpen && shown.length > SHOWN_FACTS) {
    set.append(button([`${shown.length - SHOWN_FACTS} more`], () => fill(set, shown.flatMap(item))));
  }
  return set;
}

/**
 * @param {string} title
 * @param {string[]} columns
 * @param {[block: number | null, cells: Child[]][]} rows
 */
function table(title, columns, rows) {
  const head = element("tr", "", columns.map((column) => element("th", "", [column])));
  const body = rows.map(([block, cells]) =>
    element("tr", "", cells.map((cell) => element("td", "", [cell])), block === null ? {} : { "data-block": block }),
  );
  const content = rows.length ? element("table", "", [head, ...body]) : "None.";
  return element("div", "", [element("h2", "", [title[0].toUpperCase() + title.slice(1).replaceAll("_", " ")]), content]);
}

/** @param {Cell} cell @returns {string} */
function cellText(cell) {
  return Array.isArray(cell) ? `{${cell.map(cellText).join(" ")}}` : String(cell ?? "–");
}

/** @param {Cell} cell */
function cellContent(cell) {
  return Array.isArray(cell) ? factSet(cell.map(cellText)) : cellText(cell);
}
