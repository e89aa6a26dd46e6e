// The panel beside the picture: the values, tests and contrasts of whatever is selected.

const details = (() => {
  const LISTED = 12;
  const heading = (text) => html("h4", {}, text);
  const note = (...parts) => html("p", { class: "note" }, ...parts);
  const grid = (rows) =>
    html("table", {}, ...rows.map(([name, ...cells]) => html("tr", {}, html("td", { class: "text prose" }, name), ...cells.map((cell) => html("td", {}, cell)))));
  const byGroup = (cell) => grid(groups.map((group, l) => [group, cell(l)]));

  // The test of all groups and, if they are more than two, of each two, the clearest first.
  function tested(test, row, estimate) {
    if (test?.q[row] == null) return [];
    const verdict = note(differs(test, row) ? "Differs" : "Not shown to differ", `: p\u00a0=\u00a0${probability(test.p[row])}, q\u00a0=\u00a0`, qValue(test.q[row]), ".");
    const each = contrasts.map(([a, b]) => ({ a, b, q: contrastQ(test, row, a, b) })).filter(({ q }) => q != null);
    if (groups.length < 3 || !each.length) return [verdict];
    const gap = (a, b) => decimal(estimate[a][row] == null || estimate[b][row] == null ? null : estimate[a][row] - estimate[b][row]);
    const line = ({ a, b, q }) => [`${groups[a]} ${estimate ? "minus" : "and"} ${groups[b]}`, estimate ? gap(a, b) : "", html("span", {}, "q = ", qValue(q))];
    return [verdict, grid(each.sort((x, y) => x.q - y.q).map(line))];
  }

  function inSecondCohort(second, row, values) {
    if (second?.confirmed[row] == null) return [];
    return [note(`${second.confirmed[row] ? "Confirmed" : "Not confirmed"} in ${cohort}: ${values(second.estimate)}; p\u00a0=\u00a0${probability(second.p[row])}.`)];
  }

  function ofLink(link) {
    const { correlation, direct } = links;
    const eachGroup = (estimate) => groups.map((group, l) => `${decimal(estimate?.[l][link])} in ${group}`).join(", ");
    const has = ({ estimate }) => estimate?.some((values) => values[link] != null);
    const [source, target] = endsOf(link).map(variableAnchor);
    const fitted = !isEdge(link) ? [] : [
      heading("Partial correlation in the fitted network"),
      byGroup((l) => decimal(links.partial[l][link])),
      links.frequency ? note(`Found again in ${percent(links.frequency[link])} of the subsamples.`) : "",
      links.known?.[link] ? note("This is a known interaction.") : "",
      ...inSecondCohort(links.second, link, (estimate) => `a direct link of ${eachGroup(estimate)}`),
    ];
    const conditional = !has(direct) ? [] : [
      heading(`Direct link${isEdge(link) ? ", with its 95% interval" : ""}`),
      byGroup((l) => directLink(l, link)),
      ...tested(direct.test, link, direct.estimate),
    ];
    const ordinary = !has(correlation) ? [] : [
      heading("Ordinary correlation"),
      byGroup((l) => decimal(correlation.estimate[l][link])),
      ...tested(correlation.test, link, correlation.estimate),
      ...inSecondCohort(correlation.second, link, eachGroup),
    ];
    // What differs comes first, since the panel may not have room for all three.
    const parts = [[fitted], [conditional, direct.test], [ordinary, correlation.test]];
    parts.sort(([, a], [, b]) => differs(b, link) - differs(a, link));
    const remark = isEdge(link) ? "" : note("This pair is not an edge of the network.");
    return [html("h3", {}, source, " – ", target), remark, ...parts.flatMap(([part]) => part)];
  }

  function listOf(title, rows, line) {
    if (!rows.length) return [];
    const rest = rows.length > LISTED ? [note(`And ${(rows.length - LISTED).toLocaleString("en")} more.`)] : [];
    return [heading(title), grid(rows.slice(0, LISTED).map(line)), ...rest];
  }

  function ofVariable(variable) {
    const { test } = links.correlation;
    const partner = (link) => linkAnchor(link, variables[links.source[link] + links.target[link] - variable]);
    const edges = everyEdge.filter(touchesFound).sort((a, b) => links.strength[b] - links.strength[a]);
    const pairs = everyLink.filter((link) => differs(test, link) && touchesFound(link)).sort((a, b) => test.p[a] - test.p[b]);
    const rewiring = tested(nodes.test, variable);
    return [
      ...(rewiring.length ? [heading(`Rewiring, with effect ${decimal(nodes.effect[variable])}`)] : []),
      ...rewiring,
      ...inSecondCohort(nodes.second, variable, (effect) => `effect ${decimal(effect[variable])}`),
      ...listOf("Its edges, by mean size", edges, (edge) => [partner(edge), differs(links.direct.test, edge) ? "differs" : "", decimal(links.strength[edge])]),
      ...listOf("Its correlations that differ", pairs, (link) => [partner(link), html("span", {}, "q = ", qValue(test.q[link]))]),
    ];
  }

  function show() {
    const found = [...(state.found ?? [])];
    const several = () => listOf("Variables", found, (variable) => [variableAnchor(variable), counted(nodes.degree[variable], "edge")]);
    fill(byId("details"), state.link !== null ? ofLink(state.link) : found.length === 1 ? ofVariable(found[0]) : several());
    byId("panel").scrollTop = 0;
  }

  return { show };
})();
