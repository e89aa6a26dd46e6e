// The page's data and state. Users' names reach the page only as text nodes or attribute values.

const byId = (id) => document.getElementById(id);
const { groups, contrasts, variables, aliases, modules, colours, absent, significant, cohort, nodes, links, picture } =
  JSON.parse(byId("data").textContent);
const everyVariable = [...variables.keys()];
const everyLink = [...links.source.keys()];
const everyEdge = everyLink.slice(0, links.edgeCount);

const state = {
  view: "shared", // or "difference", or a group's number
  compared: [0, 1], // the two groups of the difference view
  found: null, // the set of variables that were searched for or clicked, if any
  link: null, // the selected pair, if any
};

const isEdge = (link) => link < links.edgeCount;
const endsOf = (link) => [links.source[link], links.target[link]];
const nameOf = (link) => endsOf(link).map((variable) => variables[variable]).join(" – ");
const touchesFound = (link) => !state.found || endsOf(link).some((variable) => state.found.has(variable));
const isSmall = (q) => q != null && q <= significant;
const differs = (test, row) => isSmall(test?.q[row]);

// With two groups, the test of all groups is the test of their one contrast.
function contrastQ(test, row, a, b) {
  if (groups.length === 2) return test?.q[row];
  return test?.contrasts?.[contrasts.findIndex((pair) => pair.includes(a) && pair.includes(b))][row];
}

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const decimal = orDash((value) => Number(value.toFixed(2)).toFixed(2).replace("-", "−"));
const percent = orDash((share) => `${Math.round(100 * share)}%`);
const yesOrNo = orDash((value) => (value ? "yes" : "no"));
const probability = orDash((value) => (value < 0.001 ? value.toExponential(1).replace("-", "−") : value.toFixed(3)));
const qValue = (q) => html(isSmall(q) ? "b" : "span", {}, probability(q));
const variableAnchor = (variable) => html("a", { href: "#network", "data-variable": variable }, variables[variable]);
const linkAnchor = (link, text = nameOf(link)) => html("a", { href: "#network", "data-link": link }, text);

// A group's direct link, with its interval where it has one.
function directLink(l, link) {
  const [estimate, low, high] = ["estimate", "low", "high"].map((part) => links.direct[part]?.[l][link]);
  const interval = estimate != null && low != null ? html("small", {}, `${decimal(low)} to ${decimal(high)}`) : "";
  return html("span", {}, decimal(estimate), " ", interval);
}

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
