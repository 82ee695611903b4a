// The controls, and the page of cards that they select.

const meanSize = data.examples.reduce((sum, { size }) => sum + size, 0) / data.examples.length;
const PAGE_SIZE = meanSize > 30 ? 5 : 20;
const CONTROLS = ["run", "beside", "show", "label", "search"];

// By key, each filter's name and its test of an example. The verdicts are those of the chart, and the rest the summary's counts.
const verdictIs = (...verdicts) => (i, run) => verdicts.includes(run.results[i].verdict);
const differ = (a, b) => b && (a.verdict !== b.verdict || a.outcomes !== b.outcomes);
const COUNTED = Object.fromEntries(data.counted.map(([key, name]) => [key, [name, (i, run) => run.counted[key]?.[i] === "1"]]));
const FILTERS = {
  all: ["All examples", () => true],
  "wrong-reason": ["Right answer, wrong reason", verdictIs(...data.wrongReasons)],
  ...Object.fromEntries(
    data.verdicts.map(([key, name]) => [key, [data.wrongReasons.includes(key) ? `– ${name}` : name, verdictIs(key)]]),
  ),
  differ: ["The two runs differ", (i, run, beside) => differ(run.results[i], beside?.results[i])],
  ...COUNTED,
};

let view = DEFAULT_VIEW;
let isTyping = false;
let followed = null;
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
  if (Object.hasOwn(COUNTED, key)) return Object.hasOwn(run.counted, key);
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
  const passing = (key) => found.filter((i) => FILTERS[key][1](i, ...runs));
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
    pinned: view.example ? view.span : "",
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
  const filter = view.example || view.show === "all" ? "" : `: ${FILTERS[view.show][0].replace("– ", "")}`;
  byId("count").textContent = shown.length ? status + filter : status;
  const notes = [...new Set(runs.map((run) => run.note))].join(" ").split("`");
  byId("run-notes").replaceChildren(...notes.map((part, i) => (i % 2 ? html("code", {}, part) : part)));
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

// The focus goes where the eye does, so that Tab and a screen reader go on from there.
function moveTo(id) {
  byId(id).focus({ preventScroll: true });
  byId(id).scrollIntoView();
}

function goToCards(changes) {
  go(changes);
  moveTo("count");
}

// An address with a view leads to its examples, and a bare #examples to the controls.
function followAddress() {
  if (location.hash.includes("=")) moveTo("count");
  else if (location.hash === "#examples") moveTo("examples-heading");
}

function onControl({ target: { id, value } }) {
  if (id === "run") go({ run: value, beside: value === view.beside ? view.run : view.beside });
  else if (id === "beside") go({ beside: value });
  else go({ [id]: value, page: "1", example: "", span: "" }, { typing: id === "search" });
}

function onLink(event) {
  const link = event.target.closest("a");
  if (!link?.hash || link.download || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.id === "jump") return moveTo("examples-heading"); // following it would drop the view from the address
  followed = { link, from: location.href };
  goToCards({ ...DEFAULT_VIEW, ...Object.fromEntries(new URLSearchParams(link.hash.slice(1))) });
}

function onHistory({ state }) {
  const wasInCards = byId("cards").contains(document.activeElement);
  isTyping = false;
  draw(viewInAddress());
  if (followed?.from === location.href && followed.link.isConnected) followed.link.focus();
  else if (!state && location.hash) followAddress(); // a link pasted into an open page
  else if (wasInCards) byId("count").focus({ preventScroll: true });
}

function fillLegend() {
  const used = new Set();
  for (const run of data.runs) {
    run.results.forEach(({ outcomes }, i) => {
      const { size } = data.examples[i];
      for (const outcome of outcomes) used.add(outcome);
      if (!run.hasProbes && outcomes.length < (size * (size + 1)) / 2) used.add(ABSENT);
    });
  }
  const outcomes = [...Object.keys(data.outcomes), ABSENT].filter((outcome) => used.has(outcome));
  byId("legend").append(...outcomes.map((outcome) => html("li", {}, swatch(outcome), meaning(outcome))));
  if (!data.runs.some((run) => run.hasProbes)) return;
  byId("legend").append(...Object.entries(UNIT_LOOKS).map(([look, name]) => html("li", {}, unitSwatch(look), name)));
}

function fillControls() {
  const runOptions = () => data.runs.map((run, i) => new Option(run.shortName, i + 1));
  const groups = [...new Set(data.examples.map((example) => example.group))].sort();
  byId("run").append(...runOptions());
  byId("beside").append(new Option("No other run", "none"), ...runOptions());
  const options = (isCounted) => Object.keys(FILTERS).flatMap((key) => (key in COUNTED === isCounted ? new Option("", key) : []));
  byId("show").append(...options(false), html("optgroup", { label: "Counted in the summary" }, options(true)));
  byId("label").append(new Option("Any", ""), ...groups.map((group) => new Option(group, group)));
}

fillLegend();
fillControls();
on(document.querySelector(".controls"), "input", onControl);
on(document.body, "click", onLink);
on(byId("list"), "click", () => goToCards({ example: "", span: "" }));
on(byId("previous"), "click", () => goToCards({ page: `${view.page - 1}` }));
on(byId("next"), "click", () => goToCards({ page: `${+view.page + 1}` }));
on(window, "popstate", onHistory);
on(window, "beforeprint", () => [...byId("cards").children].forEach((node) => reveals.get(node)()));
draw(viewInAddress());
on(window, "load", followAddress);
