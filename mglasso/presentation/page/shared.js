// The page's data and state. Users' names reach the page only as text nodes or attribute values.

const { groups, variables, modules, colours, edges, picture } = JSON.parse(
  document.getElementById("data").textContent,
);
const everyEdge = edges.source.map((_, edge) => edge);

const state = {
  view: "shared", // or "difference", or a group's number
  found: null, // the set of variables that the search matches, if there is a search
};

const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const decimal = (value) => (value === null ? "–" : value.toFixed(2).replace("-", "−"));
const touchesFound = (edge) => state.found.has(edges.source[edge]) || state.found.has(edges.target[edge]);

function assign(element, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes, ...children) => assign(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  assign(document.createElementNS(byId("picture").namespaceURI, tag), attributes, children);

// Spreading a long list into one call would overflow the stack.
function fill(parent, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}
