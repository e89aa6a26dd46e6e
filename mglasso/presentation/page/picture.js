// The network's picture. Nodes never move: a view changes only how the edges look.

const drawing = (() => {
  const HIGHER = ["#762a83", "#1b7837"]; // in the first group, in the second
  const PALE_HIGHER = ["#d9bfe0", "#b5ddb0"];
  const places = new Map(picture.drawn.map((variable, k) => [variable, picture.nodes[k]]));
  const drawnEdges = everyEdge.filter((edge) => places.has(edges.source[edge]) && places.has(edges.target[edge]));
  const lines = drawnEdges.map(makeLine);
  const nodes = picture.drawn.map(makeNode);
  const layers = [svg("g", { class: "lines" }), svg("g", { "font-size": picture.fontSize })];
  fill(layers[0], lines);
  fill(layers[1], nodes);
  byId("picture").append(...makeShelf(), ...layers);
  fitLabels();

  function makeLine(edge) {
    const ends = [edges.source[edge], edges.target[edge]];
    const [[x1, y1], [x2, y2]] = ends.map((variable) => places.get(variable));
    const values = groups.map((group, l) => `${group}: ${decimal(edges.partial[l][edge])}`);
    const tip = [ends.map((variable) => variables[variable]).join(" – "), ...values].join("\n");
    return svg("line", { x1, y1, x2, y2 }, svg("title", {}, tip));
  }

  function makeNode(variable, k) {
    const [[cx, cy], [x, y]] = [picture.nodes[k], picture.labelCentres[k]];
    return svg(
      "g",
      { class: "node", "data-variable": variable },
      svg("title", {}, [variables[variable], modules[variable]].filter(Boolean).join("\n")),
      svg("circle", { cx, cy, r: picture.radius, fill: colours[variable] }),
      svg("text", { x, y: y + 0.36 * picture.fontSize }, picture.labels[k]),
    );
  }

  function makeShelf() {
    if (picture.shelf === null) return [];
    const caption = { class: "shelf", y: picture.shelf + 13, "font-size": picture.fontSize };
    return [
      svg("path", { class: "shelf", d: `M0 ${picture.shelf}h${picture.width}` }),
      svg("text", caption, picture.shelfCaption),
    ];
  }

  // The reader's font may be wider than the one for which room was left.
  function fitLabels() {
    const labels = nodes.map((node) => node.querySelector("text"));
    const lengths = labels.map((label) => label.getComputedTextLength());
    picture.labelWidths.forEach((width, k) => {
      if (lengths[k] > width + 6) assign(labels[k], { textLength: width + 6, lengthAdjust: "spacingAndGlyphs" });
    });
  }

  // A view gives each edge a kind and a size, and says what they mean.
  function currentView() {
    const { positive, negative } = picture.signs;
    if (state.view === "difference") return differenceView(byId("first").selectedIndex, byId("second").selectedIndex);
    if (state.view === "shared") {
      return {
        kinds: Object.values(picture.signs),
        look: (edge) => [picture.signs[edges.sign[edge]], edges.strength[edge]],
        caption: `Width is the size of the partial correlation${groups.length > 1 ? ", averaged over the groups" : ""}.`,
      };
    }
    const partial = edges.partial[state.view];
    return {
      kinds: [positive, negative],
      look: (edge) => [partial[edge] > 0 ? positive : negative, Math.abs(partial[edge])],
      caption: `Width is the size of the partial correlation in ${groups[state.view]}.`,
    };
  }

  function differenceView(first, second) {
    const kindsOf = (palette, remark) =>
      [first, second].map((l, k) => ({ label: `More positive in ${groups[l]}${remark}`, colour: palette[k] }));
    const [clear, unclear] = [kindsOf(HIGHER, ""), kindsOf(PALE_HIGHER, ", but may be chance")];
    const anyGroups = groups.length > 2 ? " The test is of all groups together, not of these two alone." : "";
    return {
      kinds: [...clear, ...unclear],
      full: picture.fullDifference,
      look(edge) {
        const difference = edges.partial[first][edge] - edges.partial[second][edge];
        const kinds = edges.differs?.[edge] === false ? unclear : clear;
        return [kinds[difference > 0 ? 0 : 1], Math.abs(difference)];
      },
      caption: "Width is the difference between the two partial correlations." +
        (edges.differs ? anyGroups : " It was not tested, and may be chance."),
    };
  }

  function stroke(kind, width) {
    const dashes = kind.dashed ? `${2.5 * width} ${1.2 * width}` : "none";
    return { stroke: kind.colour, "stroke-width": width, "stroke-dasharray": dashes };
  }

  function paint() {
    const { kinds, look, caption, full = picture.fullStrength } = currentView();
    const [thinnest, thickest] = picture.widths;
    // Rounded, since Chromium takes seconds to restyle thousands of lines that all differ in width.
    const widthOf = (size) => size && Math.round(20 * (thinnest + ((thickest - thinnest) * size) / full)) / 20;
    const present = new Set();
    let largest = 0;
    drawnEdges.forEach((edge, k) => {
      const [kind, size] = look(edge);
      assign(lines[k], stroke(kind, widthOf(size)));
      if (size) present.add(kind);
      largest = Math.max(largest, size);
    });
    const sample = (kind) => svg("svg", { width: 26, height: 4 }, svg("path", { d: "M0 2h26", ...stroke(kind, 3) }));
    fill(byId("edge-key"), kinds.filter((kind) => present.has(kind)).map((kind) => html("li", {}, sample(kind), kind.label)));
    byId("caption").textContent = present.size ? `${caption} The thickest line stands for ${decimal(largest)}.` : "";
  }

  // Fade all but the found variables and their neighbours, and return the places of those.
  function highlight() {
    const near = new Set(state.found);
    drawnEdges.forEach((edge, k) => {
      const touches = state.found !== null && touchesFound(edge);
      if (touches) near.add(edges.source[edge]).add(edges.target[edge]);
      lines[k].classList.toggle("faded", state.found !== null && !touches);
    });
    picture.drawn.forEach((variable, k) => {
      nodes[k].classList.toggle("found", state.found?.has(variable) ?? false);
      nodes[k].classList.toggle("faded", state.found !== null && !near.has(variable));
    });
    return [...near].map((variable) => places.get(variable)).filter(Boolean);
  }

  return { paint, highlight };
})();
