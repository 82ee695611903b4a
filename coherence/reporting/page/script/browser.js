// The controls, and the page of cards that they select.

const meanSize = data.examples.reduce((sum, { size }) => sum + size, 0) / data.examples.length;
const PAGE_SIZE = meanSize > 30 ? 5 : 20;
const CONTROLS = ["run", "beside", "show", "label", "search"];

// By key, each filter's name and its test of an example's results. The kinds are those of the chart.
const FILTERS = {
  all: ["All examples", () => true],
  "wrong-reason": ["Right answer, wrong reason", (a) => data.wrongReasons.includes(a.kind)],
  ...Object.fromEntries(
    data.kinds.map(([kind, name]) => [kind, [data.wrongReasons.includes(kind) ? `– ${name}` : name, (a) => a.kind === kind]]),
  ),
  differ: ["The two runs differ", (a, b) => b && (a.kind !== b.kind || a.outcomes !== b.outcomes)],
};

let view = DEFAULT_VIEW;
let isTyping = false;
const reveals = new WeakMap();
const inView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    inView.unobserve(target);
    reveals.get(target)();
  }
});

// A filter is offered only where its count means something: under emnlp2021, stories have no kind of failure.
function isOffered(key, [run, beside]) {
  if (key === "differ") return Boolean(beside);
  return run.hasOutcomes ? key !== "unjudged" : ["all", "wrong", "unjudged"].includes(key);
}

// An address may be edited, or come from another report. What it names in vain takes its default.
function corrected(wanted) {
  const has = (id, value) => [...byId(id).options].some((option) => option.value === value);
  const fixed = { ...wanted };
  for (const id of ["run", "beside", "show", "label"]) if (!has(id, fixed[id])) fixed[id] = DEFAULT_VIEW[id];
  if (fixed.beside === fixed.run) fixed.beside = fixed.run === "1" ? "none" : "1";
  if (!isOffered(fixed.show, runsOf(fixed))) fixed.show = "all";
  return fixed;
}

const runsOf = ({ run, beside }) => [data.runs[run - 1], data.runs[beside - 1]].filter(Boolean);

// Sets the controls to the view, and gives the indices of the examples that they select.
function applyControls(runs) {
  const found = search(view.search).filter((i) => !view.label || data.examples[i].group === view.label);
  const passing = (key) => found.filter((i) => FILTERS[key][1](...runs.map((run) => run.results[i])));
  for (const option of byId("show").options) {
    option.disabled = option.hidden = !isOffered(option.value, runs);
    option.textContent = `${FILTERS[option.value][0]} (${number(passing(option.value).length)})`;
  }
  for (const option of byId("beside").options) option.disabled = option.value === view.run;
  for (const id of CONTROLS) if (byId(id).value !== view[id]) byId(id).value = view[id];
  return passing(view.show);
}

function pageOf(selected) {
  if (view.example) {
    const index = data.examples.findIndex(({ id }) => id === view.example);
    return index < 0 ? { shown: [], status: `No example has the id ${view.example}.` } : { shown: [index], status: "One example" };
  }
  const pages = Math.ceil(selected.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Number.parseInt(view.page) || 1, pages));
  const start = (page - 1) * PAGE_SIZE;
  const shown = selected.slice(start, start + PAGE_SIZE);
  const range = `Examples ${number(start + 1)} to ${number(start + shown.length)} of ${number(selected.length)}`;
  view.page = `${page}`;
  return { shown, status: shown.length ? range : "No example matches.", hasPrevious: page > 1, hasNext: page < pages };
}

function cardOf(index, runs) {
  const { node, reveal } = card(index, {
    runs,
    words: wordsOf(view.search),
    pinned: view.example ? spanFromText(view.span) : null,
    linkTo: (span) => addressOf({ ...view, example: data.examples[index].id, span: spanAsText(span) }),
    onPin(span) {
      if (view.example && view.span !== spanAsText(span)) remember((view = { ...view, span: spanAsText(span) }), { replace: true });
    },
  });
  reveals.set(node, reveal);
  inView.observe(node);
  return node;
}

function draw(wanted) {
  view = corrected(wanted);
  const runs = runsOf(view);
  const { shown, status, hasPrevious, hasNext } = pageOf(applyControls(runs));
  inView.disconnect();
  byId("cards").replaceChildren(...shown.map((index) => cardOf(index, runs)));
  byId("count").textContent = status;
  byId("run-notes").textContent = [...new Set(runs.map((run) => run.note))].join(" ");
  byId("list").hidden = !view.example;
  byId("previous").disabled = !hasPrevious;
  byId("next").disabled = !hasNext;
}

// The keys of one search make one step in the history.
function go(changes, { typing = false } = {}) {
  const wanted = corrected({ ...view, ...changes });
  remember(wanted, { replace: typing && isTyping });
  isTyping = typing;
  draw(wanted);
}

function goToCards(changes) {
  go(changes);
  byId("count").focus({ preventScroll: true });
  byId("count").scrollIntoView();
}

function onControl({ target: { id, value } }) {
  if (id === "run") go({ run: value, beside: value === view.beside ? view.run : view.beside });
  else if (id === "beside") go({ beside: value });
  else go({ [id]: value, page: "1", example: "", span: "" }, { typing: id === "search" });
}

function onLink(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goToCards({ example: "", span: "", ...Object.fromEntries(new URLSearchParams(link.hash.slice(1))) });
}

function fillLegend() {
  const used = new Set();
  for (const run of data.runs) {
    run.results.forEach(({ outcomes }, i) => {
      const { size } = data.examples[i];
      for (const outcome of outcomes) used.add(outcome);
      if (outcomes.length < (size * (size + 1)) / 2) used.add(ABSENT);
    });
  }
  const outcomes = [...Object.keys(data.outcomes), ABSENT].filter((outcome) => used.has(outcome));
  byId("legend").append(...outcomes.map((outcome) => html("li", {}, swatch(outcome), meaning(outcome))));
}

function fillControls() {
  const runOptions = () => data.runs.map((run, i) => new Option(run.shortName, i + 1));
  const groups = [...new Set(data.examples.map((example) => example.group))].sort();
  byId("run").append(...runOptions());
  byId("beside").append(new Option("No other run", "none"), ...runOptions());
  byId("show").append(...Object.entries(FILTERS).map(([key, [name]]) => new Option(name, key)));
  byId("label").append(new Option("Any", ""), ...groups.map((group) => new Option(group, group)));
}

fillLegend();
fillControls();
on(document.querySelector(".controls"), "input", onControl);
on(byId("cards"), "click", onLink);
on(byId("list"), "click", () => goToCards({ example: "", span: "" }));
on(byId("previous"), "click", () => goToCards({ page: `${view.page - 1}` }));
on(byId("next"), "click", () => goToCards({ page: `${+view.page + 1}` }));
on(byId("jump"), "click", (event) => {
  event.preventDefault(); // following the link would drop the view from the address
  byId("examples").scrollIntoView();
});
on(window, "popstate", ({ state }) => {
  isTyping = false;
  draw(viewInAddress());
  if (!state && location.hash.includes("=")) byId("examples").scrollIntoView(); // a link pasted into an open page
});
on(window, "beforeprint", () => [...byId("cards").children].forEach((node) => reveals.get(node)()));
draw(viewInAddress());
if (location.hash.includes("=")) on(window, "load", () => byId("examples").scrollIntoView());
