// Drawing a span map, and moving between its scored cells. A cell is {first, last, outcome, ...}.
// A probe with gaps also has `runs`, the units that it keeps, such as "0-3,7".

const isSameSpan = (a, b) => a.first === b.first && a.last === b.last && (a.runs || "") === (b.runs || "");

function keeps(span, unit) {
  span.ranges ??= span.runs ? span.runs.split(",").map((run) => run.split("-").map(Number)) : [[span.first, span.last]];
  return span.ranges.some(([first, last = first]) => first <= unit && unit <= last);
}

const ABSENT = "-";
const MAP = { width: 300, margin: 22, padding: 8, largestCell: 30, marker: 12, smallestSymbol: 9, maxMarkers: 250 };
const CLOSE_UP = { side: 19, rows: 8, columns: 14, left: 28 };

// Each outcome has a symbol as well as a colour. Symbols are relative paths in a cell of size 1.
// Later outcomes are drawn over earlier ones, so that no wrong span is hidden.
const LOOKS = {
  [ABSENT]: { name: "absent", symbol: "m.4 .5h.2" },
  "~": { name: "uncounted", symbol: "m.28 .54q.11-.18 .22-.04t.22-.04", dot: 0.25 },
  ".": { name: "withheld", symbol: "m.48 .5h.04", dot: 0.25 },
  "+": { name: "found", symbol: "m.3 .53l.15 .15l.27-.34", dot: 0.45 },
  "!": { name: "unfounded", symbol: "m.5 .27v.28m0 .18v.01" },
  "/": { name: "partial", symbol: "m.36 .72l.28-.44" },
  "?": { name: "unsupported", symbol: "m.36 .38q.02-.14 .14-.14t.14 .13t-.14 .2m0 .18v.01" },
  x: { name: "missed", symbol: "m.33 .33l.34 .34m0-.34l-.34 .34" },
};
const isWrong = (cell) => data.wrongOutcomes.includes(cell.outcome);
const meaning = (outcome) => data.outcomes[outcome] ?? data.notScored;

const square = (side) => `m${(1 - side) / 2} ${(1 - side) / 2}h${side}v${side}h${-side}z`;

// Two paths draw all of an outcome's cells, so a text of 500 units costs as few nodes as one of 3.
// Where cells are too small for every symbol, a wrong span fills its cell and a right one is only a dot.
function marks(outcome, corners, pixels) {
  const path = (kind, shape) => svg("path", { class: kind, d: corners.map(([x, y]) => `M${x} ${y}${shape}`).join("") });
  const { name, symbol, dot } = LOOKS[outcome];
  let shapes = [path("cell", "m.03 .03h.94v.94h-.94z"), path("symbol", symbol)];
  if (pixels < MAP.smallestSymbol) {
    shapes = dot ? [path("dot", square(dot))] : [path("cell small", square(1)), pixels >= 5 && path("symbol", symbol)];
  }
  return svg("g", { class: `look ${name}` }, shapes);
}

function layers(cells, corner, pixels) {
  const groups = Object.keys(LOOKS).map((outcome) => {
    const corners = cells.filter((cell) => cell.outcome === outcome).map(corner);
    return corners.length && marks(outcome, corners, pixels);
  });
  return svg("g", { transform: `scale(${pixels})` }, groups);
}

const swatch = (outcome) => svg("svg", { class: "swatch", viewBox: "0 0 1 1", "aria-hidden": true }, marks(outcome, [[0, 0]], 20));
const pointIn = (node, { clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(node.getScreenCTM().inverse());

function tickStep(size, side) {
  const steps = [1, 10, 100, 1000, 10000].flatMap((power) => [power, 2 * power, 5 * power]);
  return steps.find((units) => units * side >= (size > 1000 ? 40 : size > 100 ? 28 : 17)) ?? size;
}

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
  const room = (size * side) / Math.sqrt(4 * cells.length);
  const marker = Math.max(side, cells.length <= MAP.maxMarkers ? MAP.marker : room);
  const centre = (unit) => MAP.margin + (unit + 0.5) * side;
  const corner = ({ first, last }) => [last, first].map((unit) => +(centre(unit) / marker - 0.5).toFixed(2));
  const end = MAP.margin + size * side;

  const isRoomy = side >= MAP.marker;
  const drawn = isRoomy ? [...cells, ...unscoredCells(size, cells)] : cells;
  const triangle = !isRoomy && svg("path", { class: "triangle", d: `M${MAP.margin} ${MAP.margin}H${end}V${end}z` });

  const step = tickStep(size, side);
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
    layers(drawn, corner, marker),
    ticks,
    cursor,
  );

  function moveCursor({ first, last, runs }) {
    build(cursor, { x: centre(last) - reach / 2, y: centre(first) - reach / 2, visibility: runs ? "hidden" : "visible" });
  }

  // The scored cell nearest to the pointer, if one is near.
  function cellAt(event) {
    const { x, y } = pointIn(node, event);
    const distance = ({ first, last }) => Math.max(Math.abs(centre(last) - x), Math.abs(centre(first) - y));
    const nearest = cells.reduce((best, cell) => (distance(cell) < distance(best) ? cell : best));
    return distance(nearest) <= (isRoomy ? side / 2 : 2 * MAP.marker) ? nearest : null;
  }

  const cellAfterKey = (key, from) => (key === "Home" ? { first: 0, last: size - 1 } : cellAfterArrow(key, cells, from));
  return { node, moveCursor, cellAt, cellAfterKey, hasAllSymbols: marker >= MAP.smallestSymbol };
}

// The cells around the cursor, each with its symbol, for a map whose own cells are too small for them.
function closeUp(size, cells) {
  const { side, rows, columns, left } = CLOSE_UP;
  const [width, height] = [left + columns * side, MAP.margin + rows * side];
  const node = svg("svg", { class: "close-up", viewBox: `0 0 ${width} ${height}`, width, height, "aria-hidden": true });
  const cursor = svg("rect", { class: "cursor", width: side, height: side });
  let origin = { first: -rows, last: -columns };
  let shown = [];
  const xOf = (last) => left + (last - origin.last) * side;
  const yOf = (first) => MAP.margin + (first - origin.first) * side;
  const isInside = ({ first, last }) =>
    first >= origin.first && first < origin.first + rows && last >= origin.last && last < origin.last + columns;

  function centreOn({ first, last }) {
    const start = (unit, count) => Math.max(0, Math.min(unit - count / 2, size - count));
    origin = { first: start(first, rows), last: start(last, columns) };
    shown = cells.filter(isInside);
    const ticks = [];
    for (let i = 0; i < columns; i += 2) ticks.push(svg("text", { x: xOf(origin.last + i + 0.5), y: 10 }, `${origin.last + i}`));
    for (let i = 0; i < rows; i++) ticks.push(svg("text", { x: 12, y: yOf(origin.first + i + 0.5) }, `${origin.first + i}`));
    node.replaceChildren(layers(shown, (cell) => [xOf(cell.last) / side, yOf(cell.first) / side], side), ...ticks, cursor);
  }

  function moveCursor(span) {
    if (!isInside(span)) centreOn(span);
    build(cursor, { x: xOf(span.last), y: yOf(span.first), visibility: span.runs ? "hidden" : "visible" });
  }

  function cellAt(event) {
    const { x, y } = pointIn(node, event);
    return shown.find(({ first, last }) => x >= xOf(last) && x < xOf(last + 1) && y >= yOf(first) && y < yOf(first + 1));
  }

  moveCursor({ first: 0, last: size - 1 });
  return { node, moveCursor, cellAt };
}

// Left and right go along the rows, and up and down along the columns, so that either reaches every cell.
function cellAfterArrow(key, cells, from) {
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
