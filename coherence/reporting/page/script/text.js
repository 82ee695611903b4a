// An example's text, with its evidence and the matches of the search.

const MAX_MATCHED_UNITS = 12;

function unitItem([speaker, text], index, isEvidence, words) {
  const body = withMatches(text, words);
  return html(
    "li",
    {},
    html("span", { class: "index" }, `${isEvidence ? "*" : ""}${index}`),
    html(
      "span",
      { class: "words", dir: "auto" },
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
  const lists = example.texts.map(() => html("ol", { class: "units" }));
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
    back,
    matched,
    lists.map((list, text) => [example.titles[text] && html("h4", {}, example.titles[text]), list]),
  );

  // Laying out hundreds of units is most of what a key in the search costs, so it waits until they are needed.
  function fill() {
    if (lists[0].hasChildNodes()) return;
    example.texts.forEach((units, text) => {
      build(lists[text], {}, units.map((unit, i) => unitItem(unit, i, example.evidence[text].includes(i), words)));
    });
    if (isLong) build(matched, {}, [matchedUnits(lists, scrollTo)]);
  }

  function scrollTo(unit) {
    for (const list of lists) list.scrollTop = list.children[unit].offsetTop;
  }

  function scrollToFirst(...selectors) {
    for (const list of lists) {
      const target = selectors.map((selector) => list.querySelector(selector)).find(Boolean);
      list.scrollTop = target?.closest("li").offsetTop ?? 0;
    }
  }

  const scrollToEvidence = () => scrollToFirst("mark");

  // The text moves only for a span that was chosen, and not for one that the pointer crosses.
  function showSpan({ first, last }, isChosen) {
    fill();
    for (const list of lists) {
      [...list.children].forEach((item, unit) => item.classList.toggle("inside", first <= unit && unit <= last));
      list.classList.toggle("chosen", isChosen);
    }
    if (isChosen) scrollTo(first);
  }

  // This needs the pane's layout, so it waits until the pane is in view.
  function reveal() {
    fill();
    back.hidden = lists.every((list) => list.scrollHeight <= list.clientHeight);
    scrollToFirst(".chosen .inside", ".match", "mark");
  }

  back.hidden = !isLong;
  on(back, "click", scrollToEvidence);
  if (!isLong) fill();
  return { node, showSpan, scrollToEvidence, reveal };
}
