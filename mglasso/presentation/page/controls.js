// The switch between views, the search, and the wiring of every control.

function chooseView(view) {
  state.view = view;
  for (const button of byId("views").children) button.setAttribute("aria-pressed", button.dataset.view === view);
  byId("comparison").hidden = view !== "difference" || groups.length < 3;
  drawing.paint();
}

// Choosing the group that the other menu holds swaps the two.
function chooseGroups() {
  const menus = [byId("first"), byId("second")];
  const chosen = menus.map((menu) => menu.selectedIndex);
  state.compared = chosen[0] === chosen[1] ? state.compared.toReversed() : chosen;
  menus.forEach((menu, k) => (menu.selectedIndex = state.compared[k]));
  drawing.paint();
}

const isNamed = (query) => (name) => name.toLowerCase() === query.toLowerCase();
const whyAbsent = (test) => absent.flatMap(([reason, names]) => names.filter(test).map((name) => `${name} was left out: ${reason}.`));

// A whole name finds only itself, so that FGF1 does not bring FGF10 along, even if it was left out.
function matches(query) {
  const where = (test) => everyVariable.filter((variable) => test(variables[variable], variable));
  const whole = [where((name) => name === query), where(isNamed(query))].find((found) => found.length);
  if (whole || whyAbsent(isNamed(query)).length) return whole ?? [];
  const renamed = where((_, variable) => aliases[variable].some(isNamed(query)));
  return renamed.length ? renamed : where((name) => name.toLowerCase().includes(query.toLowerCase()));
}

function describeSearch(query) {
  if (!state.found) {
    return state.link !== null ? "" : "Click a node or a line to see its values. Zoom in for more names: use the buttons, " +
      "a pinch, or Ctrl and the wheel. Drag, or use the arrow keys, to move.";
  }
  if (!state.found.size) {
    return whyAbsent(isNamed(query))[0] ??
      `“${query}” is not among the ${counted(variables.length, "variable")} that were analysed. ` +
      "Either the data do not have it under this name, or it was not among those asked for.";
  }
  const edgeCount = counted(everyEdge.filter(touchesFound).length, "edge");
  if (state.found.size > 1) return `${counted(state.found.size, "variable")} match, with ${edgeCount}.`;
  const [variable] = state.found;
  const module = modules[variable] && ` (${modules[variable]})`;
  return `${variables[variable]}${module} has ${edgeCount}.${drawing.has(variable) ? "" : " It is not among the variables drawn."}`;
}

// Show the selection everywhere, and return its places in the picture.
function refresh() {
  byId("status").textContent = describeSearch(byId("search").value.trim());
  for (const button of document.querySelectorAll(".clear")) button.hidden = !state.found;
  details.show();
  return drawing.highlight();
}

function selectVariables(found, query) {
  Object.assign(state, { found: found && new Set(found), link: null });
  byId("search").value = query;
  tables.show();
  return refresh();
}

function selectLink(link) {
  if (state.found?.size === 0) clear(); // a search that found nothing has nothing to keep
  state.link = link;
  return refresh();
}

const moveTo = (places) => (places.length ? camera.frame(places) : camera.fit());
const clear = () => selectVariables(null, "");

function search({ target: { value } }) {
  moveTo(selectVariables(value.trim() ? matches(value.trim()) : null, value));
  if (value) byId("network").scrollIntoView();
}

// A click in the picture never moves it.
function clickPicture(event) {
  if (camera.wasDragged()) return;
  const node = event.target.closest(".node")?.dataset.variable;
  const { variable, link } = node ? { variable: Number(node) } : drawing.pick(camera.pointAt(event), event.pointerType === "touch" ? 12 : 6);
  if (variable !== undefined) selectVariables([variable], variables[variable]);
  else if (link !== undefined) selectLink(link);
  else if (state.link !== null) selectLink(null);
  else clear();
}

function clickAnchor(event) {
  const { variable, link, module } = event.target.closest("a")?.dataset ?? {};
  if (variable) moveTo(selectVariables([Number(variable)], variables[variable]));
  else if (link) moveTo(selectLink(Number(link)));
  else if (module) moveTo(selectVariables(everyVariable.filter((variable) => modules[variable] === module), ""));
  else return;
  byId("network").scrollIntoView(); // the anchor itself may have been redrawn away
}

const zoomIn = () => camera.zoom(1.5, drawing.focus());
const zoomOut = () => camera.zoom(1 / 1.5, drawing.focus());
const KEYS = {
  ArrowLeft: () => camera.pan(-60, 0),
  ArrowRight: () => camera.pan(60, 0),
  ArrowUp: () => camera.pan(0, -60),
  ArrowDown: () => camera.pan(0, 60),
  "+": zoomIn,
  "=": zoomIn,
  "-": zoomOut,
  0: camera.fit,
  Escape: clear,
};

function pressKey(event) {
  if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
}

fill(byId("names"), variables.map((value) => html("option", { value })));
for (const button of byId("views").children) button.addEventListener("click", () => chooseView(button.dataset.view));
for (const button of document.querySelectorAll(".clear")) button.addEventListener("click", clear);
document.addEventListener("click", clickAnchor);
byId("picture").addEventListener("click", clickPicture);
byId("frame").addEventListener("keydown", pressKey);
byId("comparison").addEventListener("change", chooseGroups);
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => event.key === "Enter" && byId("frame").focus());
byId("only-differing")?.addEventListener("change", tables.show);
byId("zoom-in").addEventListener("click", zoomIn);
byId("zoom-out").addEventListener("click", zoomOut);
byId("zoom-fit").addEventListener("click", camera.fit);
chooseView("shared");
moveTo(refresh());
