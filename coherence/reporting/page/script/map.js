// Drawing a span map, and moving between its scored cells. A cell is {first, last, outcome, ...}.

const ABSENT = "-";
const MAP = { width: 300, margin: 22, padding: 8, largestCell: 30, marker: 12, smallestSymbol: 9, maxMarkers: 250 };

// Each outcome has a symbol as well as a colour. Symbols are relative paths in a cell of size 1.
// Later outcomes are drawn over earlier ones, so that no wrong span is hidden.
const LOOKS = {
  [ABSENT]: { name: "absent", symbol: "m.4 .5h.2" },
  "~": { name: "uncounted", symbol: "m.28 .54q.11-.18 .22-.04t.22-.04" },
  ".": { name: "withheld", symbol: "m.48 .5h.04" },
  "+": { name: "found", symbol: "m.3 .53l.15 .15l.27-.34" },
  "!": { name: "unfounded", symbol: "m.5 .27v.28m0 .18v.01" },
  "?": { name: "unsupported", symbol: "m.36 .38q.02-.14 .14-.14t.14 .13t-.14 .2m0 .18v.01" },
  x: { name: "missed", symbol: "m.33 .33l.34 .34m0-.34l-.34 .34" },
};
const isWrong = (cell) => data.wrongOutcomes.includes(cell.outcome);
const meaning = (outcome) => data.outcomes[outcome] ?? data.notScored;

// Two paths draw all of an outcome's cells, so a text of 500 units costs as few nodes as one of 3.
function marks(outcome, corners, hasSymbols) {
  const path = (kind, shape) => svg("path", { class: kind, d: corners.map(([x, y]) => `M${x} ${y}${shape}`).join("") });
  const { name, symbol } = LOOKS[outcome];
  const shapes = hasSymbols ? [path("cell", "m.03 .03h.94v.94h-.94z"), path("symbol", symbol)] : [path("cell", "h1v1h-1z")];
  return svg("g", { class: `look ${name}` }, shapes);
}

const swatch = (outcome) => svg("svg", { class: "swatch", viewBox: "0 0 1 1", "aria-hidden": true }, marks(outcome, [[0, 0]], true));

function unscoredCells(size, cells) {
  const scored = new Set(cells.map(({ first, last }) => first * size + last));
  const unscored = [];
  for (let first = 0; first < size; first++) {
    for (let last = first; last < size; last++) {
      if (!scored.has(first * size + last)) unscored.push({ first, last, outcome: ABSENT });
    }
  }
  return unscored;
}

// The whole map always fits. Where a long text has few scored spans, each is a marker larger than its cell.
function spanMap(size, cells, label) {
  const side = Math.min(MAP.largestCell, (MAP.width - MAP.margin - MAP.padding) / size);
  const marker = cells.length <= MAP.maxMarkers ? Math.max(side, MAP.marker) : side;
  const centre = (unit) => MAP.margin + (unit + 0.5) * side;
  const corner = ({ first, last }) => [last, first].map((unit) => +(centre(unit) / marker - 0.5).toFixed(2));
  const end = MAP.margin + size * side;

  const isRoomy = side >= MAP.marker;
  const drawn = isRoomy ? [...cells, ...unscoredCells(size, cells)] : cells;
  const triangle = !isRoomy && svg("path", { class: "triangle", d: `M${MAP.margin} ${MAP.margin}H${end}V${end}z` });
  const layers = Object.keys(LOOKS).map((outcome) => {
    const corners = drawn.filter((cell) => cell.outcome === outcome).map(corner);
    return corners.length && marks(outcome, corners, marker >= MAP.smallestSymbol);
  });

  const step = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((units) => units * side >= (size > 100 ? 28 : 17)) ?? 1000;
  const ticks = [];
  for (let unit = 0; unit < size; unit += step) {
    ticks.push(svg("text", { x: centre(unit), y: MAP.margin / 2 - 2 }, `${unit}`));
    ticks.push(svg("text", { x: centre(unit) - side / 2 - MAP.margin / 2 - 3, y: centre(unit) + 2 * !isRoomy }, `${unit}`));
  }

  const reach = Math.max(marker, MAP.smallestSymbol);
  const cursor = svg("rect", { class: "cursor", width: reach, height: reach, visibility: "hidden" });
  const extent = end + MAP.padding;
  const frame = { viewBox: `0 0 ${extent} ${extent}`, width: extent, height: extent };
  const node = svg(
    "svg",
    { class: "map", tabindex: 0, role: "application", "aria-label": label, ...frame },
    triangle,
    svg("g", { transform: `scale(${marker})` }, layers),
    ticks,
    cursor,
  );

  function moveCursor({ first, last }) {
    build(cursor, { x: centre(last) - reach / 2, y: centre(first) - reach / 2, visibility: "visible" });
  }

  // The scored cell nearest to the pointer, if one is near.
  function cellAt({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(node.getScreenCTM().inverse());
    const distance = ({ first, last }) => Math.max(Math.abs(centre(last) - x), Math.abs(centre(first) - y));
    const nearest = cells.reduce((best, cell) => (distance(cell) < distance(best) ? cell : best));
    return distance(nearest) <= (isRoomy ? side / 2 : 2 * MAP.marker) ? nearest : null;
  }

  return { node, moveCursor, cellAt };
}

// Left and right go along the rows, and up and down along the columns, so that either reaches every cell.
function cellAfterKey(key, cells, from) {
  const byRow = (a, b) => a.first - b.first || a.last - b.last;
  const byColumn = (a, b) => a.last - b.last || a.first - b.first;
  const order = {
    ArrowRight: byRow,
    ArrowLeft: (a, b) => byRow(b, a),
    ArrowDown: byColumn,
    ArrowUp: (a, b) => byColumn(b, a),
  }[key];
  return order && (cells.filter((cell) => order(cell, from) > 0).sort(order)[0] ?? from);
}
