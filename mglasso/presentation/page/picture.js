// The network's picture. Nodes never move: a view changes only how the edges look.

const drawing = (() => {
  const STRONGER = ["#762a83", "#1b7837"]; // in the first group, in the second
  const PALE_STRONGER = ["#cfb0d8", "#a6d39f"];
  const SMALLEST_LABEL = 11; // pixels
  const places = new Map(picture.drawn.map((variable, k) => [variable, picture.nodes[k]]));
  const isDrawn = (link) => endsOf(link).every((variable) => places.has(variable));
  const drawnEdges = everyEdge.filter(isDrawn);
  const knownEdges = drawnEdges.filter((edge) => links.known?.[edge]);
  const lines = drawnEdges.map((edge) => svg("line", lineEnds(edge), svg("title", {}, nameOf(edge))));
  const marks = knownEdges.map(makeMark);
  const circles = picture.nodes.map(([cx, cy], k) => svg("circle", { cx, cy, fill: colours[picture.drawn[k]] }));
  const labels = picture.nodes.map(([x], k) => svg("text", { x }, picture.labels[k]));
  const [dots, names] = [circles, labels].map((parts) => parts.map(asNode)); // apart, so that no dot hides a name
  const selection = svg("line", { id: "selection", class: "absent" });
  const layers = ["lines", "marks", "dots", "names"].map((name) => svg("g", { class: name }));
  [lines, marks, dots, names].forEach((parts, k) => fill(layers[k], parts));
  const shelf = picture.shelf === null ? "" : svg("path", { class: "shelf", d: `M0 ${picture.shelf}h${picture.width}` });
  byId("picture").append(shelf, selection, ...layers);
  const labelWidths = measureLabels();
  let labelOrder = [...dots.keys()];

  function lineEnds(link) {
    const [[x1, y1], [x2, y2]] = endsOf(link).map((variable) => places.get(variable));
    return { x1, y1, x2, y2 };
  }

  function diamond(x, y, r) {
    return svg("path", { d: `M${x - r} ${y}l${r} ${-r}l${r} ${r}l${-r} ${r}z`, fill: picture.known.colour });
  }

  function makeMark(edge) {
    const { x1, y1, x2, y2 } = lineEnds(edge);
    return diamond((x1 + x2) / 2, (y1 + y2) / 2, 3);
  }

  function asNode(part, k) {
    const variable = picture.drawn[k];
    const tip = svg("title", {}, [variables[variable], modules[variable]].filter(Boolean).join("\n"));
    return svg("g", { class: "node", "data-variable": variable }, tip, part);
  }

  function measureLabels() {
    byId("picture").setAttribute("font-size", picture.fontSize);
    return labels.map((label) => label.getComputedTextLength());
  }

  // Labels never shrink below a legible size. One that would then meet an earlier one tries
  // its node's other side, and else waits for the reader to zoom in.
  function placeLabels() {
    const growth = Math.max(1, SMALLEST_LABEL / (picture.fontSize * camera.scale()));
    const fontSize = growth * picture.fontSize;
    const radius = picture.radius * Math.sqrt(growth);
    const air = state.found ? 1 : Math.max(1, growth / 2); // an overview is clearer with fewer names
    const shown = [];
    const isFree = (box) =>
      shown.every((other) => Math.abs(other.y - box.y) >= 1.25 * air * fontSize || Math.abs(other.x - box.x) >= (air * (other.w + box.w)) / 2);
    byId("picture").setAttribute("font-size", fontSize);
    for (const k of labelOrder) {
      const [x, y] = picture.nodes[k];
      const drop = picture.labelSides[k] * (radius + 0.7 * fontSize);
      const box = [drop, -drop].map((dy) => ({ x, y: y + dy, w: growth * (labelWidths[k] + 3) })).find(isFree);
      circles[k].setAttribute("r", radius);
      labels[k].classList.toggle("absent", !box);
      if (!box) continue;
      labels[k].setAttribute("y", box.y + 0.36 * fontSize);
      shown.push(box);
    }
  }

  // A view gives each edge a kind and a size, and says what they mean.
  function currentView() {
    const { positive, negative } = picture.signs;
    if (state.view === "difference") return differenceView(...state.compared);
    if (state.view === "shared") {
      return {
        kinds: Object.values(picture.signs),
        look: (edge) => [picture.signs[links.sign[edge]], links.strength[edge]],
        caption: `Width is the size of the partial correlation${groups.length > 1 ? ", averaged over the groups" : ""}.`,
      };
    }
    const partial = links.partial[state.view];
    return {
      kinds: [positive, negative],
      look: (edge) => [partial[edge] > 0 ? positive : negative, Math.abs(partial[edge])],
      caption: `Width is the size of the partial correlation in ${groups[state.view]}.`,
    };
  }

  // Strong colours are kept for the edges on which these two groups were shown to differ.
  function differenceView(a, b) {
    const { estimate, low, high, test } = links.direct;
    const values = test && estimate ? estimate : links.partial;
    const kindsOf = (palette, remark) => [a, b].map((l, k) => ({ label: `Stronger in ${groups[l]}${remark}`, colour: palette[k] }));
    const [clear, unclear] = [kindsOf(STRONGER, ""), kindsOf(PALE_STRONGER, ", but may be chance")];
    const reversed = { ...picture.signs.mixed, label: "The sign changes" };
    const gap = (edge) => (values[a][edge] === null || values[b][edge] === null ? 0 : Math.abs(values[a][edge] - values[b][edge]));
    const straddles = (edge) => low && ((low[a][edge] > 0 && high[b][edge] < 0) || (low[b][edge] > 0 && high[a][edge] < 0));
    return {
      kinds: [...clear, reversed, ...unclear],
      // A floor on the scale keeps trifles thin.
      full: drawnEdges.reduce((most, edge) => Math.max(most, gap(edge)), picture.fullStrength / 4),
      look(edge) {
        const shown = isSmall(contrastQ(test, edge, a, b));
        const stronger = Math.abs(values[a][edge]) >= Math.abs(values[b][edge]) ? 0 : 1;
        return [shown && straddles(edge) ? reversed : (shown ? clear : unclear)[stronger], gap(edge)];
      },
      caption: `Width is the difference between the two ${values === estimate ? "direct links" : "partial correlations"}.` +
        (test ? "" : " It was not tested, and may be chance."),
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
    const entry = (mark, label) => html("li", {}, svg("svg", { width: 22, height: 10 }, mark), label);
    const key = kinds.filter((kind) => present.has(kind)).map((kind) => entry(svg("path", { d: "M0 5h22", ...stroke(kind, 3) }), kind.label));
    fill(byId("edge-key"), marks.length ? [...key, entry(diamond(16, 5, 4), picture.known.label)] : key);
    byId("caption").textContent = present.size ? `${caption} The thickest line stands for ${decimal(largest)}.` : "";
  }

  const selectedEnds = () => (state.link === null ? [] : endsOf(state.link));
  const placesOf = (chosen) => [...chosen].map((variable) => places.get(variable)).filter(Boolean);

  // Fade all but the found variables, their neighbours and the selected pair, and return their places.
  function highlight() {
    const chosen = new Set([...(state.found ?? []), ...selectedEnds()]);
    const isLit = (edge) => !chosen.size || edge === state.link || (state.found !== null && touchesFound(edge));
    const near = new Set(chosen.size ? [...chosen, ...drawnEdges.filter(isLit).flatMap(endsOf)] : []);
    drawnEdges.forEach((edge, k) => lines[k].classList.toggle("faded", !isLit(edge)));
    layers[0].classList.toggle("selecting", chosen.size > 0);
    knownEdges.forEach((edge, k) => marks[k].classList.toggle("faded", !isLit(edge)));
    picture.drawn.forEach((variable, k) => {
      for (const { classList } of [dots[k], names[k]]) {
        classList.toggle("found", chosen.has(variable));
        classList.toggle("faded", chosen.size > 0 && !near.has(variable));
      }
    });
    const marked = state.link !== null && isDrawn(state.link);
    assign(selection, { class: !marked ? "absent" : isEdge(state.link) ? "" : "no-edge", ...(marked && lineEnds(state.link)) });
    const rank = (k) => chosen.has(picture.drawn[k]) + near.has(picture.drawn[k]);
    labelOrder = [...dots.keys()].sort((j, k) => rank(k) - rank(j)); // hubs come first among equals
    placeLabels();
    return placesOf(near);
  }

  // The middle of what is selected, about which the buttons and keys zoom.
  function focus() {
    const points = placesOf(state.link === null ? (state.found ?? []) : selectedEnds());
    const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    return points.length && camera.sees({ x, y }) ? { x, y } : undefined;
  }

  function distanceToEdge(edge, { x, y }) {
    const { x1, y1, x2, y2 } = lineEnds(edge);
    const along = Math.min(1, Math.max(0, ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2)));
    return Math.hypot(x1 + along * (x2 - x1) - x, y1 + along * (y2 - y1) - y);
  }

  // Lines are too thin to hit, so a click takes the nearest node or edge within reach.
  function pick(point, pixels) {
    const reach = pixels / camera.scale();
    const nearest = (items, distance) => items.filter((item) => distance(item) <= reach).sort((a, b) => distance(a) - distance(b))[0];
    const variable = nearest(picture.drawn, (variable) => Math.hypot(places.get(variable)[0] - point.x, places.get(variable)[1] - point.y));
    const edgeAmong = (edges) => nearest(edges, (edge) => distanceToEdge(edge, point));
    return variable !== undefined ? { variable } : { link: edgeAmong(drawnEdges.filter(touchesFound)) ?? edgeAmong(drawnEdges) };
  }

  byId("picture").addEventListener("rescale", placeLabels);
  return { paint, highlight, focus, pick, has: (variable) => places.has(variable) };
})();
