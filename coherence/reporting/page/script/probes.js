// Drawing an example's probes, each as a row of kept and removed units. It stands in for a span map.

const STRIP = { width: 340, height: 14, plain: 8, smallest: 4, largestUnit: 26, maxCells: 60 };
const UNIT_LOOKS = {
  kept: "kept",
  gone: "removed",
  "kept-evidence": "evidence, kept",
  "gone-evidence": "evidence, removed",
};

function unitMark(look, x, width) {
  const height = look.endsWith("evidence") ? STRIP.height - 1 : look === "kept" ? STRIP.plain : 1;
  return svg("rect", { class: `unit ${look}`, x, width, y: (STRIP.height - height) / 2, height });
}

const unitSwatch = (look) => svg("svg", { class: "swatch", viewBox: "0 -3 20 20", "aria-hidden": true }, unitMark(look, 1, 18));
const unitWidth = (size) => Math.min(STRIP.largestUnit, STRIP.width / size);
const stripOf = (kind, ...children) =>
  svg("svg", { class: kind, viewBox: `0 0 ${STRIP.width} ${STRIP.height}`, "aria-hidden": true }, children);

// Of many units, neighbours that look alike make one block. Evidence and gaps are drawn last and never too thin to see.
function strip(size, cell, evidence) {
  const side = unitWidth(size);
  const isRoomy = size <= STRIP.maxCells;
  const blocks = [];
  for (let unit = 0; unit < size; unit++) {
    const look = (keeps(cell, unit) ? "kept" : "gone") + (evidence.has(unit) ? "-evidence" : "");
    if (!isRoomy && blocks.at(-1)?.look === look) blocks.at(-1).length++;
    else blocks.push({ look, unit, length: 1 });
  }
  const order = ["gone", "kept", "kept-evidence", "gone-evidence"];
  blocks.sort((a, b) => order.indexOf(a.look) - order.indexOf(b.look));
  const marks = blocks.map(({ look, unit, length }) => {
    const smallest = look.endsWith("evidence") ? STRIP.smallest : 1;
    const width = isRoomy ? side - 2 : Math.max(smallest, length * side);
    return unitMark(look, (unit + length / 2) * side - width / 2, width);
  });
  return stripOf("strip", marks);
}

function ruler(size) {
  const side = unitWidth(size);
  const step = tickStep(size, side);
  const ticks = [];
  for (let unit = 0; unit < size; unit += step) ticks.push(svg("text", { x: (unit + 0.5) * side, y: 7 }, `${unit}`));
  return html("div", { class: "ruler" }, stripOf("strip", ticks));
}

let probeRows = 0;

function probeList(example, cells, label) {
  const evidence = new Set(example.evidence[0]);
  const rows = cells.map((cell) =>
    html(
      "div",
      { class: "probe", role: "option", id: `probe-${probeRows++}`, "aria-selected": false },
      swatch(cell.outcome),
      html("span", { class: "role" }, cell.title, html("span", { class: "unseen" }, `, ${meaning(cell.outcome)}`)),
      strip(example.size, cell, evidence),
      html("span", { class: "given" }, html("bdi", {}, cell.answer), html("span", { class: "gold" }, " gold: ", html("bdi", {}, cell.gold))),
    ),
  );
  const node = html("div", { class: "probes", role: "listbox", tabindex: 0, "aria-label": label }, ruler(example.size), rows);

  function moveCursor(span) {
    const row = rows[cells.findIndex((cell) => isSameSpan(cell, span))];
    for (const one of rows) one.setAttribute("aria-selected", one === row);
    node.setAttribute("aria-activedescendant", row?.id ?? "");
    const top = row ? row.offsetTop - node.scrollTop : 0;
    if (node.isConnected && (top > node.clientHeight || top < -row?.offsetHeight)) node.scrollTop += top - node.clientHeight / 2;
  }

  function cellAt(event) {
    return cells[rows.indexOf(event.target.closest(".probe"))];
  }

  // Only a key brings its row wholly into view, so that no row moves under the pointer.
  function cellAfterKey(key, from) {
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, Home: -Infinity, End: Infinity }[key];
    if (!step) return null;
    const index = Math.max(0, Math.min(cells.findIndex((cell) => isSameSpan(cell, from)) + step, cells.length - 1));
    rows[index].scrollIntoView({ block: "nearest" });
    return cells[index];
  }

  return { node, moveCursor, cellAt, cellAfterKey, hasAllSymbols: true };
}
