// Building nodes, and the page's data. Data reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

function build(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function on(node, type, listener) {
  node.addEventListener(type, listener);
  return node;
}

const data = JSON.parse(byId("data").textContent);
for (const example of data.examples) {
  example.texts = data.texts[example.text];
  example.size = example.texts[0].length;
  example.isInWords = "wordSeparator" in example;
}
