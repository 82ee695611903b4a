// The view is kept after the # of the address, so that a link, a reload and Back all restore it.

const DEFAULT_VIEW = {
  run: "1",
  beside: data.runs.length > 1 ? "2" : "none",
  show: "all",
  label: "",
  search: "",
  page: "1",
  example: "",
  span: "",
};

function viewInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(DEFAULT_VIEW).map(([key, usual]) => [key, given.get(key) ?? usual]));
}

// Absolute, since in a notebook's frame a bare # would stand for the notebook's own address.
function addressOf(view) {
  const changed = Object.entries(view).filter(([key, value]) => value !== DEFAULT_VIEW[key]);
  return `${location.href.split("#")[0]}#${changed.length ? new URLSearchParams(changed) : "examples"}`;
}

function remember(view, { replace }) {
  history[replace ? "replaceState" : "pushState"](view, "", addressOf(view));
}

const spanAsText = (span) => (span ? span.runs || `${span.first}-${span.last}` : "");
