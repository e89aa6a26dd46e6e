// Zooming and panning, by moving the picture's viewBox. A scale is in pixels per point.

const camera = (() => {
  const canvas = byId("picture");
  const MARGIN = 24; // pixels
  const READABLE = 1.4;
  const CLOSEST = 6;
  const pointers = new Map();
  let centre = { x: 0, y: 0 };
  let zoomed = 1; // the scale, in multiples of the one that shows everything
  let travelled = 0;
  let lastScale = null;

  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const size = () => canvas.getBoundingClientRect();
  const scaleToHold = (width, height) => Math.min((size().width - 2 * MARGIN) / width, (size().height - 2 * MARGIN) / height);
  const wholeScale = () => Math.min(2, scaleToHold(picture.width, picture.height));
  const scale = () => zoomed * wholeScale();

  function pointAt({ clientX, clientY }) {
    const { left, top, width, height } = size();
    return { x: centre.x + (clientX - left - width / 2) / scale(), y: centre.y + (clientY - top - height / 2) / scale() };
  }

  // The centre may go further out as the zoom grows, and so reach any node.
  function show({ x, y }, zoom = zoomed) {
    zoomed = clamp(zoom, 1, CLOSEST / wholeScale());
    const keep = (value, extent) => extent / 2 + clamp(value - extent / 2, ...[-1, 1].map((side) => side * (extent / 2) * Math.min(1, zoomed - 1)));
    centre = { x: keep(x, picture.width), y: keep(y, picture.height) };
    const [w, h] = [size().width / scale(), size().height / scale()];
    canvas.setAttribute("viewBox", `${centre.x - w / 2} ${centre.y - h / 2} ${w} ${h}`);
    canvas.classList.toggle("zoomed", zoomed > 1);
    if (scale() !== lastScale) canvas.dispatchEvent(new Event("rescale"));
    lastScale = scale();
  }

  // `about` keeps its place on the screen.
  function zoom(factor, about = centre) {
    const ratio = zoomed / clamp(zoomed * factor, 1, CLOSEST / wholeScale());
    show({ x: about.x + (centre.x - about.x) * ratio, y: about.y + (centre.y - about.y) * ratio }, zoomed / ratio);
  }

  const pan = (right, down) => show({ x: centre.x + right / scale(), y: centre.y + down / scale() });
  const sees = ({ x, y }) => Math.abs(x - centre.x) * scale() < size().width / 2 && Math.abs(y - centre.y) * scale() < size().height / 2;
  const fit = () => show(centre, 1);

  // Bring the points into view, enlarged until labels can be read and no further.
  function frame(points) {
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const [left, right, top, bottom] = [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]);
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    show({ x, y }, Math.min(READABLE, scaleToHold(right - left + 40, bottom - top + 20)) / wholeScale());
  }

  // One pointer drags. Two also zoom, by the change in the distance between them.
  function gesture() {
    const [first, second = first] = pointers.values();
    const [clientX, clientY] = [(first.clientX + second.clientX) / 2, (first.clientY + second.clientY) / 2];
    return { clientX, clientY, spread: Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY) };
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, event);
    travelled = pointers.size > 1 ? Infinity : 0;
  });
  addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId) || !event.buttons) return;
    const before = gesture();
    pointers.set(event.pointerId, event);
    const after = gesture();
    const [right, down] = [before.clientX - after.clientX, before.clientY - after.clientY];
    travelled += Math.hypot(right, down);
    if (before.spread && after.spread) zoom(after.spread / before.spread, pointAt(before));
    pan(right, down);
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));

  // A plain wheel, or one finger on the whole picture, keeps scrolling the page.
  canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.preventDefault(), { passive: false });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a pinch on a trackpad sets ctrlKey
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), pointAt(event));
  }, { passive: false });
  new ResizeObserver(() => size().width && show(centre)).observe(canvas);

  return { zoom, pan, frame, fit, sees, scale, pointAt, wasDragged: () => travelled > 6 };
})();
