// The switch between views, the search, and the wiring of every control.

function chooseView(view) {
  state.view = view;
  for (const button of byId("views").children) button.setAttribute("aria-pressed", button.dataset.view === view);
  byId("comparison").hidden = view !== "difference" || groups.length < 3;
  drawing.paint();
}

// A whole name finds only itself, so that FGF1 does not bring FGF10 along.
function matches(query) {
  const lower = query.toLowerCase();
  const tests = [(name) => name === query, (name) => name.toLowerCase() === lower, (name) => name.toLowerCase().includes(lower)];
  const test = tests.find((test) => variables.some(test));
  return test ? [...variables.keys()].filter((variable) => test(variables[variable])) : [];
}

function describeSearch(query) {
  if (!state.found) return "Click a node to see its edges. Zoom with the buttons, or Ctrl and the wheel, and drag to move.";
  if (!state.found.size) return `No analysed variable matches “${query}”. Those that were dropped are listed under What went in.`;
  const edgeCount = counted(everyEdge.filter(touchesFound).length, "edge");
  if (state.found.size > 1) return `${counted(state.found.size, "variable")} match, with ${edgeCount}.`;
  const [variable] = state.found;
  const module = modules[variable] && ` (${modules[variable]})`;
  const absent = picture.drawn.includes(variable) ? "" : " It is not among the variables drawn.";
  return `${variables[variable]}${module} has ${edgeCount}.${absent}`;
}

function search(query, found = query.trim() ? matches(query.trim()) : null) {
  state.found = found && new Set(found);
  byId("search").value = query;
  byId("status").textContent = describeSearch(query);
  byId("clear").hidden = !found;
  const places = drawing.highlight();
  if (places.length) camera.frame(places);
  else camera.fit();
  table.show();
}

function click(event) {
  const inPicture = byId("picture").contains(event.target);
  const variable = event.target.closest("[data-variable]")?.dataset.variable;
  if (inPicture && camera.wasDragged()) return;
  if (variable) {
    search(variables[variable], [Number(variable)]);
    if (!inPicture) byId("network").scrollIntoView();
  } else if (inPicture && state.found) search("");
}

fill(byId("variables"), variables.map((value) => html("option", { value })));
for (const button of byId("views").children) button.addEventListener("click", () => chooseView(button.dataset.view));
document.addEventListener("click", click);
byId("comparison").addEventListener("change", drawing.paint);
byId("search").addEventListener("input", (event) => search(event.target.value));
byId("clear").addEventListener("click", () => search(""));
byId("only-differing").addEventListener("change", () => table.show());
byId("more").addEventListener("click", table.showMore);
byId("zoom-in").addEventListener("click", () => camera.zoom(1.5));
byId("zoom-out").addEventListener("click", () => camera.zoom(1 / 1.5));
byId("zoom-fit").addEventListener("click", camera.fit);
chooseView("shared");
search("");
