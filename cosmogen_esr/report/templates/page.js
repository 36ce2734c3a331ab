"use strict";
const board = document.getElementById("board");
const body = board.tBodies[0];
const rows = [...body.rows];
const headings = [...board.tHead.rows[0].cells];

// A typeset formula is searched and sorted by its plain spelling, which is its cell's title.
const textOf = (cell) => (cell.title || cell.textContent).replaceAll("−", "-");
const squeezed = (text) => text.replace(/\s/g, "").replaceAll("−", "-").replaceAll("^", "**").replaceAll("ln(", "log(");

function choose(row) {
  const model = row.dataset.model;
  board.querySelector("[aria-current]").removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  for (const part of document.querySelectorAll("[data-shown]")) {
    part.hidden = part.dataset.shown !== model;
  }
  const selector = `.curve[data-model="${model}"]`;
  document.getElementById("choice").sheet.cssRules[0].selectorText = selector;
  for (const curve of document.querySelectorAll(selector)) {
    const siblings = curve.parentNode.querySelectorAll(":scope > .curve");
    siblings[siblings.length - 1].after(curve); // SVG draws the last on top
  }
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const isText = heading.classList.contains("text");
  const key = (row) => textOf(row.cells[heading.cellIndex]);
  const compare = (x, y) => (isText ? x.localeCompare(y) : x - y);
  // Empty cells come last, whichever way the column is sorted.
  body.append(...[...rows].sort((x, y) => !key(x) - !key(y) || sign * compare(key(x), key(y))));
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

function search(query) {
  const wanted = squeezed(query);
  for (const row of rows) {
    // Only the id and the columns of text, since any digit is in some χ².
    const cells = [...row.cells].filter((cell) => cell.classList.contains("text"));
    const isMatch = cells.some((cell) => squeezed(textOf(cell)).includes(wanted));
    row.hidden = !isMatch && row.dataset.model !== wanted;
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("count").textContent = wanted ? `${shown} of ${rows.length}` : "";
}

function move(event) {
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  const shown = [...body.rows].filter((row) => !row.hidden);
  const next = shown[shown.indexOf(event.currentTarget) + step];
  if (!next) return;
  next.focus();
  choose(next);
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
for (const row of rows) {
  row.addEventListener("click", () => choose(row));
  row.addEventListener("keydown", move);
}
document.getElementById("search").addEventListener("input", (event) => search(event.target.value));
choose(rows[0]);
