// An example's text, with its evidence and the matches of the search.

const MAX_MATCHED_UNITS = 12;
const WORDS_NUMBERED = 20;

const passageId = (id, words) => html("bdi", { class: "passage" }, withMatches(id, words));

// In running text, only some words have their number: a few to count from, and the first of a highlight.
function unitItem([speaker, text, id], index, evidence, words) {
  const body = withMatches(text, words);
  const isEvidence = evidence.has(index);
  const isNumbered = isEvidence ? !evidence.has(index - 1) : index % WORDS_NUMBERED === 0;
  return html(
    "li",
    isNumbered ? { class: "numbered" } : {},
    html("span", { class: "index" }, `${isEvidence ? "*" : ""}${index}`),
    html(
      "span",
      { class: "words", dir: "auto" },
      id && [passageId(id, words), " "],
      speaker && html("b", {}, withMatches(speaker, words), ": "),
      isEvidence ? html("mark", {}, body) : body,
    ),
  );
}

// A long text scrolls, so its matches may be out of view.
function matchedUnits(lists, scrollTo) {
  const matched = lists.flatMap((list) => [...list.children].flatMap((item, unit) => (item.querySelector(".match") ? unit : [])));
  const units = [...new Set(matched)].sort((a, b) => a - b);
  const buttons = units.slice(0, MAX_MATCHED_UNITS).map((unit) => on(html("button", {}, `${unit}`), "click", () => scrollTo(unit)));
  const rest = units.length - buttons.length;
  return units.length && html("p", { class: "matched note" }, "Matches in units ", buttons, rest && ` and ${number(rest)} more`);
}

function textPane(example, link, words, isLong) {
  const lists = example.texts.map(() => html("ol", example.isInWords ? { class: "units running", dir: "auto" } : { class: "units" }));
  const matched = html("div", {});
  const hasEvidence = example.evidence.some((units) => units.length);
  const back = html("button", { class: "back" }, `Back to the ${hasEvidence ? "evidence" : "start"}`);
  const [questionName, question] = example.question ?? [];
  const node = html(
    "div",
    { class: "text" },
    html("h3", {}, build(link, { title: "A link to this example" }, [withMatches(example.id, words)])),
    question && html("p", {}, html("b", {}, `${questionName}: `), html("bdi", {}, withMatches(question, words))),
    html("p", { class: "note" }, example.answers ? withMatches(example.gold, words) : example.gold),
    example.missing && html("p", { class: "missing" }, html("b", {}, "Not retrieved:"), example.missing.map((id) => [" ", passageId(id, words)])),
    back,
    matched,
    lists.map((list, text) => [example.titles[text] && html("h4", {}, example.titles[text]), list]),
  );

  // Laying out hundreds of units is most of what a key in the search costs, so it waits until they are needed.
  function fill() {
    if (lists[0].hasChildNodes()) return;
    example.texts.forEach((units, text) => {
      const evidence = new Set(example.evidence[text]);
      build(lists[text], {}, units.map((unit, i) => [unitItem(unit, i, evidence, words), example.wordSeparator]));
    });
    if (isLong) build(matched, {}, [matchedUnits(lists, scrollTo)]);
  }

  // A word is shown with the line before it.
  const topOf = (item) => (item ? item.offsetTop - (example.isInWords ? 30 : 0) : 0);

  function scrollTo(unit) {
    for (const list of lists) list.scrollTop = topOf(list.children[unit]);
  }

  function scrollToFirst(...selectors) {
    for (const list of lists) {
      const target = selectors.map((selector) => list.querySelector(selector)).find(Boolean);
      list.scrollTop = topOf(target?.closest("li"));
    }
  }

  const scrollToEvidence = () => scrollToFirst("mark");

  // The text moves only for a span that was chosen, and not for one that the pointer crosses.
  function showSpan(span, isChosen) {
    const focus = span.focus ?? span.first;
    fill();
    for (const list of lists) {
      [...list.children].forEach((item, unit) => {
        item.classList.toggle("inside", keeps(span, unit));
        item.classList.toggle("focus", unit === focus);
      });
      list.classList.toggle("chosen", isChosen);
      list.classList.toggle("probed", Boolean(span.title));
    }
    if (isChosen) scrollTo(focus);
  }

  // This needs the pane's layout, so it waits until the pane is in view.
  function reveal() {
    fill();
    back.hidden = lists.every((list) => list.scrollHeight <= list.clientHeight);
    scrollToFirst(".chosen .focus", ".match", "mark");
  }

  back.hidden = !isLong;
  on(back, "click", scrollToEvidence);
  if (!isLong) fill();
  return { node, showSpan, scrollToEvidence, reveal };
}
