// The edge table. It sorts and filters every edge, and builds rows only for those on show.

const table = (() => {
  const FIRST_ROWS = 15;
  const collator = new Intl.Collator("en", { numeric: true });
  const columns = [
    nameColumn("Variable", edges.source),
    nameColumn("Partner", edges.target),
    ...groups.map(groupColumn),
    groups.length > 1 && numberColumn("Strength", edges.strength, decimal),
    numberColumn("Found again", edges.frequency, (share) => `${Math.round(100 * share)}%`),
    numberColumn("p", edges.p, probability, 1),
    numberColumn("q", edges.q, (q, edge) => html(edges.differs[edge] ? "b" : "span", {}, probability(q)), 1),
  ].filter((column) => column);
  const order = everyEdge.slice().sort((a, b) => edges.strength[b] - edges.strength[a]);
  let sorted = { column: columns.find((column) => column.values === edges.strength), direction: -1 };
  let limit = FIRST_ROWS;

  function probability(value) {
    return value < 0.001 ? value.toExponential(1).replace("-", "−") : value.toFixed(3);
  }

  function nameColumn(title, ends) {
    const cell = (edge) => [html("button", { class: "name", "data-variable": ends[edge] }, variables[ends[edge]])];
    const values = ends.map((variable) => variables[variable]);
    return { title, values, cell, compare: collator.compare, direction: 1, style: "text" };
  }

  function numberColumn(title, values, format, direction = -1) {
    const cell = (edge) => [values[edge] === null ? "–" : format(values[edge], edge)];
    return values && { title, values, cell, compare: (a, b) => a - b, direction, style: "" };
  }

  function groupColumn(group, l) {
    const [low, high] = [edges.low[l], edges.high[l]];
    const interval = (edge) => `${decimal(low[edge])} to ${decimal(high[edge])}`;
    return numberColumn(group, edges.partial[l], (value, edge) =>
      html("span", {}, decimal(value), low ? html("small", {}, interval(edge)) : ""),
    );
  }

  function sortBy(column) {
    const direction = sorted.column === column ? -sorted.direction : column.direction;
    const { values, compare } = column;
    sorted = { column, direction };
    // Missing values go last in either direction.
    order.sort((a, b) => (values[a] === null) - (values[b] === null) || direction * compare(values[a], values[b]));
    show(limit);
  }

  function show(rows = FIRST_ROWS) {
    limit = rows;
    const onlyDiffering = byId("only-differing").checked;
    const matching = order.filter(
      (edge) => (!state.found || touchesFound(edge)) && (!onlyDiffering || edges.differs[edge]),
    );
    const row = (edge) => html("tr", {}, ...columns.map(({ style, cell }) => html("td", { class: style }, ...cell(edge))));
    fill(byId("edge-table").tBodies[0], matching.slice(0, limit).map(row));
    columns.forEach((column, k) => {
      const direction = sorted.direction > 0 ? "ascending" : "descending";
      headers[k].setAttribute("aria-sort", column === sorted.column ? direction : "none");
    });
    const shown = Math.min(limit, matching.length).toLocaleString("en");
    const noun = matching.length < order.length ? "matching edge" : "edge";
    byId("edge-count").textContent = `Showing ${shown} of ${counted(matching.length, noun)}. Click a heading to sort.`;
    byId("more").hidden = matching.length <= limit;
  }

  const headers = columns.map((column) => {
    const button = html("button", { title: column.title }, column.title);
    button.addEventListener("click", () => sortBy(column));
    return html("th", { class: column.style }, button);
  });
  byId("edge-table").tHead.append(html("tr", {}, ...headers));
  byId("edge-table").classList.toggle("crowded", groups.length > 2);
  return { show, showMore: () => show(limit * 4) };
})();
