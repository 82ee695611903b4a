// One example: its text, and beside it each run's map or probes. All of them follow one selected span.

const LONG_TEXT = { units: 20, characters: 1200 };
const WRONG_LISTED = 8;
const PROBES_IN_VIEW = 7;
const spanName = ({ first, last }) => `[${first}, ${last}]`;

function cellsOf(result) {
  return result.spans.map(([first, last, gold, answer, ...probs], i) => {
    const cell = { first, last, gold: data.names[gold], answer: data.names[answer], probs, outcome: result.outcomes[i] };
    if (!result.probes) return cell;
    const [title, focus, runs] = result.probes[i];
    return { ...cell, title: data.names[title], focus, runs };
  });
}

function readout(title, cell) {
  const lines = [html("p", {}, title), html("p", { class: "outcome" }, meaning(cell?.outcome))];
  if (!cell) return lines;
  lines.push(html("p", {}, "Answer: ", html("bdi", {}, cell.answer)), html("p", {}, "Gold: ", html("bdi", {}, cell.gold)));
  for (let i = 0; i < cell.probs.length; i += 2) {
    const [name, thousandths] = [data.names[cell.probs[i]], cell.probs[i + 1]];
    const bar = html("div", { class: "bar" }, html("div", { style: `width:${thousandths / 10}%` }));
    const value = html("span", {}, ` ${(thousandths / 1000).toFixed(3)}`);
    lines.push(html("div", { class: "probability" }, html("span", {}, name), bar, value));
  }
  return lines;
}

// The shortest come first, as they show best what misled the model.
function wrongSpans(cells, pin) {
  const title = cells[0].title ? "Wrong probes" : "Wrong spans";
  const wrong = cells.filter(isWrong).sort((a, b) => a.last - a.first - (b.last - b.first));
  const list = html("ul", { class: "wrong", "aria-label": title });
  const more = on(html("button", { class: "more" }), "click", () => listUpTo(10 * list.children.length));

  function listUpTo(limit) {
    for (const cell of wrong.slice(list.children.length, limit)) {
      const name = cell.title ?? [`${spanName(cell)} `, html("bdi", {}, cell.answer)];
      const button = html("button", { title: meaning(cell.outcome) }, swatch(cell.outcome), name);
      list.append(html("li", {}, on(button, "click", () => pin(cell))));
    }
    more.textContent = `${number(wrong.length - list.children.length)} more`;
    more.hidden = list.children.length === wrong.length;
  }

  listUpTo(WRONG_LISTED);
  return wrong.length && [html("h5", {}, title), list, more];
}

function runPanel(run, index, pin) {
  const example = data.examples[index];
  const { id, size } = example;
  const result = run.results[index];
  const cells = cellsOf(result);
  const label = `${run.hasProbes ? "Probes" : "Span map"} of ${id} by ${run.name}. Use the arrow keys.`;
  const map = run.hasProbes ? probeList(example, cells, label) : spanMap(size, cells, label);
  const close = map.hasAllSymbols ? null : closeUp(size, cells);
  const reading = html("div", { class: "readout" });
  const node = html(
    "div",
    { class: run.hasProbes ? "result wide" : "result" },
    html("h4", { title: run.name }, run.shortName),
    html("p", { class: "verdict" }, result.line),
    map.node,
    close && [html("p", { class: "note" }, "A wrong span fills its cell, and a right one is a dot. In close-up:"), close.node],
    result.note && html("p", { class: "note" }, result.note),
    reading,
    (!run.hasProbes || cells.length > PROBES_IN_VIEW) && wrongSpans(cells, pin),
  );

  function read(span, isPinned) {
    const cell = cells.find((one) => isSameSpan(one, span));
    const isFull = !span.runs && span.last - span.first + 1 === size;
    const title = cell?.title ?? (span.runs ? span.title : `Span ${spanName(span)}${isFull ? ", the full text" : ""}`);
    // The readout never shrinks, or the cards below would move under the pointer.
    if (reading.isConnected) reading.style.minHeight = `${reading.offsetHeight}px`;
    reading.replaceChildren(...readout(title + (isPinned ? " (pinned)" : ""), cell));
  }

  return { node, maps: [map, close].filter(Boolean), cells, reading, read };
}

// `linkTo(span)` is the example's address, and `onPin(span)` hears of each pin. Null is no span.
// `pinned` is a span as the address has it.
function card(index, { runs, words, pinned, linkTo, onPin }) {
  const example = data.examples[index];
  const fullText = { first: 0, last: example.size - 1 };
  const characters = example.texts[0].reduce((sum, [, text]) => sum + text.length, 0);
  const isLong = characters > LONG_TEXT.characters || (example.size > LONG_TEXT.units && !example.isInWords);
  const link = html("a", { href: linkTo(null) });
  const text = textPane(example, link, words, isLong);
  const panels = runs.map((run) => runPanel(run, index, togglePin));
  let selected = fullText;
  let isPinned = false;

  function select(span, isChosen = false) {
    selected = span;
    text.showSpan(span, isChosen);
    for (const panel of panels) {
      for (const map of panel.maps) map.moveCursor(span);
      panel.read(span, isPinned);
    }
  }

  function setPin(span, pins) {
    if (isPinned && !pins) text.scrollToEvidence();
    isPinned = pins;
    select(span, pins);
    link.href = linkTo(pins ? span : null);
    onPin(pins ? span : null);
  }

  function togglePin(span) {
    setPin(span, !(isPinned && isSameSpan(span, selected)));
  }

  function press(event, panel) {
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    const target = panel.maps[0].cellAfterKey(event.key, selected);
    if (target) setPin(target, isPinned);
    else if (event.key === "Enter" || event.key === " ") togglePin(selected);
    else if (event.key === "Escape") setPin(selected, false);
    else return;
    event.preventDefault();
    byId("spoken").textContent = [...panel.reading.children].map((line) => line.textContent).join(". ");
  }

  for (const panel of panels) {
    for (const { node, cellAt } of panel.maps) {
      on(node, "pointermove", (event) => {
        const cell = !isPinned && cellAt(event);
        if (cell && !isSameSpan(cell, selected)) select(cell);
      });
      on(node, "pointerenter", () => isPinned || select(selected));
      on(node, "click", (event) => cellAt(event) && togglePin(cellAt(event)));
      on(node, "focus", () => isPinned || select(selected));
      on(node, "keydown", (event) => press(event, panel));
    }
    panel.read(fullText, false);
  }
  const linked = pinned && panels.flatMap(({ cells }) => cells).find((cell) => spanAsText(cell) === pinned);
  if (linked) setPin(linked, true);

  const results = html("div", { class: "results" }, panels.map((panel) => panel.node));
  return { node: html("article", { class: isLong ? "card long" : "card" }, text.node, results), reveal: text.reveal };
}
