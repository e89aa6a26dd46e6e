// Zooming and panning, by moving the picture's viewBox.

const camera = (() => {
  const canvas = byId("picture");
  const MARGIN = 16;
  const NARROWEST = 160;
  const whole = { x: -MARGIN, y: -MARGIN, w: picture.width + 2 * MARGIN, h: picture.height + 2 * MARGIN };
  let box = whole;
  let grip = null;
  let dragged = false;

  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const pointAt = (event) =>
    new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());

  function show(x, y, scale) {
    const [w, h] = [whole.w * scale, whole.h * scale];
    x = clamp(x, whole.x, whole.x + whole.w - w);
    y = clamp(y, whole.y, whole.y + whole.h - h);
    box = { x, y, w, h };
    canvas.setAttribute("viewBox", `${x} ${y} ${w} ${h}`);
    canvas.classList.toggle("zoomed", scale < 1);
  }

  function zoom(factor, about = { x: box.x + box.w / 2, y: box.y + box.h / 2 }) {
    const width = clamp(box.w / factor, NARROWEST, whole.w);
    const ratio = width / box.w;
    show(about.x - (about.x - box.x) * ratio, about.y - (about.y - box.y) * ratio, width / whole.w);
  }

  // Bring the points into view, enlarged until labels can be read and no further.
  function frame(points) {
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const [left, right, top, bottom] = [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]);
    const readable = Math.min(canvas.clientWidth / whole.w, canvas.clientHeight / whole.h) / 1.2;
    const scale = Math.min(1, Math.max(readable, (right - left + 120) / whole.w, (bottom - top + 60) / whole.h));
    show((left + right - whole.w * scale) / 2, (top + bottom - whole.h * scale) / 2, scale);
  }

  // A plain wheel keeps scrolling the page. A pinch on a trackpad arrives with ctrlKey set.
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), pointAt(event));
  }, { passive: false });
  canvas.addEventListener("pointerdown", (event) => {
    grip = { point: pointAt(event), x: event.clientX, y: event.clientY };
    dragged = false;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!grip || !event.buttons) return;
    dragged ||= Math.hypot(event.clientX - grip.x, event.clientY - grip.y) > 4;
    const point = pointAt(event);
    if (dragged) show(box.x + grip.point.x - point.x, box.y + grip.point.y - point.y, box.w / whole.w);
  });
  addEventListener("pointerup", () => (grip = null));

  const fit = () => show(whole.x, whole.y, 1);
  canvas.style.aspectRatio = whole.w / whole.h;
  fit();
  return { zoom, frame, fit, wasDragged: () => dragged };
})();
