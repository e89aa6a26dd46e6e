// The long tables. Each sorts and filters all of its rows, and builds only those on show.

const tables = (() => {
  const FIRST_ROWS = 15;
  const PRINTED_ROWS = 200;
  const collator = new Intl.Collator("en", { numeric: true });

  // A column has a value to sort each row by and a cell to show. Without values, it is left out.
  const numbers = (title, values, format, options) =>
    values && { title, value: (row) => values[row], cell: (row) => format(values[row], row), direction: -1, ...options };
  const words = (title, value, cell = value) => ({ title, value, cell, direction: 1, style: "text" });
  const byGroup = (band, values, format = decimal) =>
    groups.map((group, l) => numbers(group, values?.[l], (value, row) => format(value, l, row), { band, isGroup: true }));
  const testColumns = (test, band) => [
    numbers("p", test?.p, probability, { direction: 1, band }),
    numbers("q", test?.q, qValue, { direction: 1, band }),
  ];
  const pairColumn = words("Pair", nameOf, (link) => linkAnchor(link));
  const confirmedColumn = (second) => numbers("Confirmed", second?.confirmed, yesOrNo);
  const directColumns = (band) => [
    ...byGroup(band, links.direct.estimate, (_, l, link) => directLink(l, link)),
    ...testColumns(links.direct.test, band),
  ];

  function bandsOver(columns) {
    const cells = [];
    columns.forEach(({ band }, k) => {
      if (k && band === columns[k - 1].band) cells.at(-1).colSpan += 1;
      else cells.push(band ? html("th", { class: "band" }, band) : html("td", {}));
    });
    return html("tr", {}, ...cells);
  }

  function makeTable(id, noun, rows, allColumns, sortedBy, keeps = touchesFound) {
    if (!byId(id)) return null;
    const [table, count, more] = ["table", ".count", ".more"].map((part) => byId(id).querySelector(part));
    const columns = allColumns.filter(Boolean);
    const headers = columns.map((column) => {
      const button = html("button", {}, column.title);
      button.addEventListener("click", () => sortBy(column));
      return html("th", { class: column.style ?? "", "data-title": column.title, ...(column.isGroup && { title: column.title }) }, button);
    });
    let sorted = {};
    let limit = FIRST_ROWS;

    function sortBy(column) {
      const direction = sorted.column === column ? -sorted.direction : column.direction;
      const compare = column.style ? collator.compare : (a, b) => a - b;
      const values = new Map(rows.map((row) => [row, column.value(row)]));
      sorted = { column, direction };
      // Missing values go last in either direction.
      rows.sort((a, b) => (values.get(a) == null) - (values.get(b) == null) || direction * compare(values.get(a), values.get(b)));
      const order = direction > 0 ? "ascending" : "descending";
      headers.forEach((header, k) => header.setAttribute("aria-sort", columns[k] === column ? order : "none"));
      show();
    }

    function show(most = limit) {
      const matching = rows.filter(keeps);
      const cells = (row) => columns.map(({ style = "", cell }) => html("td", { class: style }, cell(row)));
      fill(table.tBodies[0], matching.slice(0, most).map((row) => html("tr", {}, ...cells(row))));
      const total = counted(matching.length, matching.length < rows.length ? `matching ${noun}` : noun);
      count.textContent = `Showing ${Math.min(most, matching.length).toLocaleString("en")} of ${total}.`;
      more.hidden = matching.length <= most;
    }

    table.tHead.append(bandsOver(columns), html("tr", {}, ...headers));
    table.style.setProperty("--columns", columns.length + 2);
    more.addEventListener("click", () => show((limit *= 4)));
    addEventListener("beforeprint", () => show(Math.max(limit, PRINTED_ROWS)));
    addEventListener("afterprint", () => show());
    sortBy(columns.find((column) => column.title === sortedBy && !column.isGroup) ?? columns[1]);
    return () => show((limit = FIRST_ROWS));
  }

  const { correlation, direct } = links;
  const refreshers = [
    makeTable("variable-table", "variable", [...everyVariable], [
      words("Variable", (variable) => variables[variable], variableAnchor),
      modules.some(Boolean) && words("Module", (variable) => modules[variable]),
      numbers("Edges", nodes.degree, String),
      ...byGroup("Strength of its edges", nodes.strength),
      numbers("Effect", nodes.effect, decimal, { band: "Rewiring" }),
      ...testColumns(nodes.test, "Rewiring"),
      confirmedColumn(nodes.second),
    ], "p", () => true),
    makeTable("pair-table", "pair", everyLink.filter((link) => differs(correlation.test, link)), [
      pairColumn,
      ...byGroup("Correlation", correlation.estimate),
      ...testColumns(correlation.test, "Correlation"),
      numbers("Edge", everyLink.map(isEdge), yesOrNo),
      confirmedColumn(correlation.second),
    ], "p"),
    makeTable("edge-table", "edge", [...everyEdge], [
      pairColumn,
      ...byGroup("Partial correlation", links.partial),
      groups.length > 1 && numbers("Mean size", links.strength, decimal, { band: "Partial correlation" }),
      ...directColumns("Direct link"),
      numbers("Found again", links.frequency, percent),
      numbers("Known", links.known, yesOrNo),
      confirmedColumn(links.second),
    ], "Mean size", (edge) => touchesFound(edge) && (!byId("only-differing")?.checked || differs(direct.test, edge))),
    makeTable("direct-table", "pair", everyLink.filter((link) => !isEdge(link) && differs(direct.test, link)), [
      pairColumn,
      ...directColumns("Direct link"),
    ], "p"),
  ];
  return { show: () => refreshers.forEach((refresh) => refresh?.()) };
})();
