"use strict";
// The examples of the report. Data reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
for (const example of data.examples) example.texts = data.texts[example.text];
const PAGE = 20;
const ABSENT = "-";

// Each outcome has a shape as well as a colour. Paths are in a cell of size 1.
const LOOKS = {
  "+": { fill: "#0072b2", ink: "#fff", path: "M.3 .53L.45 .68L.72 .34" },
  ".": { fill: "#cfe6f5", ink: "#0072b2", path: "M.48 .5h.04" },
  "!": { fill: "#e69f00", ink: "#000", path: "M.5 .27V.55M.5 .73v.01" },
  x: { fill: "#8f2d0a", ink: "#fff", path: "M.33 .33L.67 .67M.67 .33L.33 .67" },
  "~": { fill: "#d9d9d9", ink: "#555", path: "M.28 .54Q.39 .36 .5 .5T.72 .46" },
  [ABSENT]: { fill: "#f5f5f5", ink: "#aaa", path: "M.4 .5h.2" },
};

const FILTERS = [
  ["All examples", () => true],
  ["Right answer, wrong reason", (a) => ["unfounded", "missed", "both"].includes(a.kind)],
  ["– a label without the evidence", (a) => ["unfounded", "both"].includes(a.kind)],
  ["– missed the evidence", (a) => ["missed", "both"].includes(a.kind)],
  ["Right answer, coherent", (a) => a.kind === "coherent"],
  ["Wrong answer", (a) => a.kind === "wrong"],
  ["The two runs differ", (a, b) => b && (a.kind !== b.kind || a.outcomes !== b.outcomes), "needs two"],
];

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS(byId("patterns").namespaceURI, tag), attributes, children);
const paint = (outcome) => `url(#look-${outcome.charCodeAt(0)})`;
const meaning = (outcome) => data.outcomes[outcome] ?? data.notScored;
const number = (value) => value.toLocaleString("en");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// A map is one path for each outcome, so a text of 500 units costs as few nodes as one of 3.
function spanMap(size, cells, label) {
  const side = Math.max(3, Math.min(30, Math.floor((size > 20 ? 500 : 250) / size)));
  const margin = 22 / side;
  const paths = { [ABSENT]: Array.from({ length: size }, (_, row) => `M${row} ${row}H${size}v1H${row}z`) };
  for (const { span, outcome } of cells.values()) (paths[outcome] ??= []).push(`M${span[1]} ${span[0]}h1v1h-1z`);
  const ticks = [];
  for (let unit = 0; unit < size; unit += side < 6 ? 10 : side < 16 ? 5 : 1) {
    ticks.push(svg("text", { x: unit + 0.5, y: -margin / 2 }, `${unit}`));
    ticks.push(svg("text", { x: unit - margin / 2, y: unit + 0.5 }, `${unit}`));
  }
  const extent = size + margin + 2 / side;
  const frame = { viewBox: `${-margin} ${-margin} ${extent} ${extent}`, width: extent * side, height: extent * side };
  return svg(
    "svg",
    { class: "map", tabindex: 0, role: "application", "aria-label": label, "font-size": 11 / side, ...frame },
    Object.entries(paths).map(([outcome, d]) => svg("path", { d: d.join(""), fill: paint(outcome) })),
    ticks,
    svg("rect", { class: "cursor", width: 1, height: 1, visibility: "hidden" }),
  );
}

function readout(first, last, size, cell) {
  const name = `Span [${first}, ${last}]${last - first + 1 === size ? ", the full text" : ""}`;
  const parts = [html("p", {}, name), html("p", { class: "outcome" }, meaning(cell?.outcome ?? ABSENT))];
  if (!cell) return parts;
  const [, , gold, answer, ...probs] = cell.span;
  parts.push(html("p", {}, `Answer: ${data.names[answer]}`), html("p", {}, `Gold: ${data.names[gold]}`));
  for (let i = 0; i < probs.length; i += 2) {
    const bar = html("div", { class: "bar" }, html("div", { style: `width:${probs[i + 1] / 10}%` }));
    const value = html("span", {}, ` ${(probs[i + 1] / 1000).toFixed(3)}`);
    parts.push(html("div", { class: "probability" }, html("span", {}, data.names[probs[i]]), bar, value));
  }
  return parts;
}

function textOf(example) {
  const evidence = new Set(example.evidence.flat());
  const unit = ([speaker, text], i) =>
    html(
      "li",
      {},
      html("span", { class: "index" }, `${evidence.has(i) ? "*" : ""}${i}`),
      html(
        "span",
        { class: "words", dir: "auto" },
        speaker && html("b", {}, `${speaker}: `),
        evidence.has(i) ? html("mark", {}, text) : text,
      ),
    );
  const alternatives = example.evidence.map((units) => units.join(" + ")).join(" or ") || "none needed";
  return html(
    "div",
    { class: "text" },
    html("h3", {}, example.id),
    example.texts.flatMap((units, i) => [
      example.texts.length > 1 && html("h4", {}, `Story ${i}`),
      html("ol", { class: "units" }, units.map(unit)),
    ]),
    example.question && html("p", {}, html("b", {}, `${example.question[0]}: `), html("bdi", {}, example.question[1])),
    html("p", { class: "note" }, `Gold label: ${example.label}. Evidence: ${alternatives}.`),
  );
}

function panelOf(run, index, size) {
  const result = run.results[index];
  const cells = new Map(result.spans.map((span, i) => [span[0] * size + span[1], { span, outcome: result.outcomes[i] }]));
  const map = spanMap(size, cells, `Span map of ${data.examples[index].id} by ${run.name}. Use the arrow keys.`);
  const share = result.lenient === null ? "" : `; lenient ${run.lenientSign}${result.lenient}`;
  const reading = html("div", { class: "readout" });
  const node = html(
    "div",
    { class: "result" },
    html("h4", {}, run.name),
    html("p", { class: "verdict" }, data.kinds[result.kind] + share),
    html("div", { class: "frame" }, map),
    reading,
  );
  return { node, map, cells, reading, cursor: map.querySelector(".cursor") };
}

function card(index, runs) {
  const example = data.examples[index];
  const size = example.texts[0].length;
  const text = textOf(example);
  const panels = runs.map((run) => panelOf(run, index, size));
  let at = [0, size - 1];

  function select(first, last, marked = true) {
    at = [first, last];
    for (const list of text.querySelectorAll(".units")) {
      [...list.children].forEach((unit, i) => unit.classList.toggle("inside", marked && first <= i && i <= last));
      if (marked) list.scrollTop = list.children[first].offsetTop;
    }
    for (const panel of panels) {
      build(panel.cursor, { x: last, y: first, visibility: marked ? "visible" : "hidden" }, []);
      // The readout never shrinks, or the cards below would move under the pointer.
      if (marked) panel.reading.style.minHeight = `${panel.reading.offsetHeight}px`;
      panel.reading.replaceChildren(...readout(first, last, size, panel.cells.get(first * size + last)));
    }
  }

  function point(event) {
    const toMap = event.currentTarget.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toMap);
    const [first, last] = [Math.floor(y), Math.floor(x)];
    if (0 <= first && first <= last && last < size) select(first, last);
  }

  function press(event, panel) {
    const [first, last] = at;
    const target = {
      ArrowUp: [first - 1, last],
      ArrowDown: [first + 1, Math.max(last, first + 1)],
      ArrowLeft: [Math.min(first, last - 1), last - 1],
      ArrowRight: [first, last + 1],
      Home: [0, size - 1],
    }[event.key];
    if (!target || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (target[0] >= 0 && target[1] < size) select(...target);
    panel.cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
    byId("spoken").textContent = [...panel.reading.children].map((line) => line.textContent).join(". ");
  }

  for (const panel of panels) {
    panel.map.addEventListener("pointermove", point);
    panel.map.addEventListener("pointerdown", point);
    panel.map.addEventListener("focus", () => select(...at));
    panel.map.addEventListener("keydown", (event) => press(event, panel));
  }
  select(...at, false);
  return html("article", { class: "card" }, text, html("div", { class: "results" }, panels.map(({ node }) => node)));
}

const textWording = data.texts.map((texts) => fold(texts.flat(2).join(" ")));
const questionWording = data.examples.map(({ id, question }) => fold([id, question?.[1]].join(" ")));
const says = (i, word) => questionWording[i].includes(word) || textWording[data.examples[i].text].includes(word);
let page = 0;

function update() {
  const runs = [data.runs[byId("run").value], data.runs[byId("beside").value]].filter(Boolean);
  const [label, words] = [byId("label").value, fold(byId("search").value).split(/\s+/)];
  const fits = (i) => (!label || data.examples[i].label === label) && words.every((word) => says(i, word));
  const found = [...data.examples.keys()].filter(fits);
  const filtered = FILTERS.map(([, test]) => found.filter((i) => test(...runs.map((run) => run.results[i]))));

  const filter = byId("filter");
  FILTERS.forEach(([name, , needsTwo], i) => {
    // Where spans have no outcome, a count of 0 would say that no answer has the wrong reason.
    const unknown = runs[0].results[0].lenient === null && !["All examples", "Wrong answer"].includes(name);
    const option = filter.options[i];
    option.disabled = option.hidden = Boolean(needsTwo ? runs.length < 2 : unknown);
    option.textContent = `${name} (${number(filtered[i].length)})`;
  });
  if (filter.selectedOptions[0].disabled) filter.selectedIndex = 0;

  const chosen = filtered[filter.selectedIndex];
  const shown = chosen.slice(page * PAGE, (page + 1) * PAGE);
  const range = `${number(page * PAGE + 1)} to ${number(page * PAGE + shown.length)} of ${number(chosen.length)}`;
  byId("count").textContent = shown.length ? `Examples ${range}` : "No example matches.";
  byId("run-notes").textContent = [...new Set(runs.map((run) => run.note))].join(" ");
  byId("cards").replaceChildren(...shown.map((index) => card(index, runs)));
  for (const list of byId("cards").querySelectorAll(".units")) {
    list.scrollTop = list.querySelector("mark")?.offsetTop ?? 0;
  }
  byId("previous").disabled = page === 0;
  byId("next").disabled = (page + 1) * PAGE >= chosen.length;
}

function start() {
  const used = new Set();
  for (const run of data.runs) {
    run.results.forEach((result, i) => {
      const size = data.examples[i].texts[0].length;
      for (const outcome of result.outcomes) used.add(outcome);
      if (result.spans.length < (size * (size + 1)) / 2) used.add(ABSENT);
    });
  }
  for (const [outcome, { fill, ink, path }] of Object.entries(LOOKS)) {
    const stroke = { fill: "none", stroke: ink, "stroke-width": 0.1, "stroke-linecap": "round" };
    const cell = svg("rect", { x: 0.03, y: 0.03, width: 0.94, height: 0.94, rx: 0.1, fill });
    const frame = { id: `look-${outcome.charCodeAt(0)}`, width: 1, height: 1, patternUnits: "userSpaceOnUse" };
    byId("patterns").append(svg("pattern", frame, cell, svg("path", { d: path, ...stroke })));
    const sample = svg("rect", { width: 1, height: 1, fill: paint(outcome) });
    const swatch = svg("svg", { viewBox: "0 0 1 1", width: 20, height: 20, "aria-hidden": true }, sample);
    if (used.has(outcome)) byId("legend").append(html("li", {}, swatch, meaning(outcome)));
  }

  const runOptions = () => data.runs.map((run, i) => new Option(run.name, i));
  const labels = [...new Set(data.examples.map((example) => example.label))].sort();
  byId("run").append(...runOptions());
  byId("beside").append(new Option("No other run", ""), ...runOptions());
  byId("beside").value = data.runs.length > 1 ? "1" : "";
  byId("filter").append(...FILTERS.map(([name], i) => new Option(name, i)));
  byId("label").append(new Option("Any", ""), ...labels.map((label) => new Option(label, label)));

  document.querySelector(".controls").addEventListener("input", () => {
    page = 0;
    update();
  });
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", () => {
      page += step;
      update();
      byId("count").focus({ preventScroll: true });
      byId("count").scrollIntoView();
    });
  }
  update();
}

start();
