// Drawing on a picture. An area is [x, y, width, height] or [[x, y], ...], in fractions of it.
// The `canvas` is an empty <div class="canvas"> that lies over the picture in its `.screen`.
import { say } from "./live.js";

const SMALLEST = 0.015;
const NEAR_PX = 14; // Any less is a tap and not a drag, or a tap on the same corner.
const HINT = "Drag a rectangle, or tap each corner and then the first one again.";

export function corners(area) {
  if (Array.isArray(area[0])) return area;
  const [x, y, width, height] = area;
  return [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];
}

function svg(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function layer(canvas, name) {
  const attributes = { class: name, viewBox: "0 0 1 1", preserveAspectRatio: "none" };
  return canvas.querySelector(`.${name}`) ?? canvas.appendChild(svg("svg", attributes));
}

function placed(name, [x, y], text = "") {
  const element = Object.assign(document.createElement(name), { textContent: text });
  Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return element;
}

// Each is { area, style, label }. The style is a class, and only the area is needed.
export function showAreas(canvas, shown) {
  const outline = ({ area, style }) => svg("polygon", { points: corners(area), class: style ?? "" });
  layer(canvas, "areas").replaceChildren(...shown.map(outline));
  canvas.querySelectorAll("b").forEach((label) => label.remove());
  for (const { area, label } of shown.filter((each) => each.label)) {
    const middle = (axis) => corners(area).reduce((sum, at, _, all) => sum + at[axis] / all.length, 0);
    canvas.append(placed("b", [middle(0), middle(1)], label));
  }
}

// Calls `drawn` with each new area. A mouse can always draw, but a finger scrolls the page until
// `button` is pressed. That may be a list, and `drawn` is told which was. `hint` is shown meanwhile.
export function drawOn(canvas, { drawn, button, hint }) {
  let drag = null;
  let tapped = [];
  let pressed = null;
  const buttons = [button ?? []].flat();

  function setDrawing(on, by = pressed) {
    pressed = on ? by : null;
    for (const each of buttons) each.setAttribute("aria-pressed", each === pressed);
    canvas.classList.toggle("drawing", on);
    if (hint) Object.assign(hint, { hidden: !on, textContent: HINT });
    if (!on) [drag, tapped] = [null, []];
    sketch(tapped);
  }

  function sketch(points) {
    layer(canvas, "sketch").replaceChildren(svg("polygon", { points }));
    canvas.querySelectorAll("i").forEach((corner) => corner.remove());
    canvas.append(...tapped.map((at) => placed("i", at)));
  }

  function place(pointer) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const within = (fraction) => rounded(Math.min(Math.max(fraction, 0), 1));
    return [within((pointer.clientX - left) / width), within((pointer.clientY - top) / height)];
  }

  const rounded = (fraction) => Number(fraction.toFixed(4));
  const near = ([x0, y0], [x1, y1]) =>
    Math.hypot((x1 - x0) * canvas.clientWidth, (y1 - y0) * canvas.clientHeight) < NEAR_PX;
  const rectangle = ([x0, y0], [x1, y1]) =>
    [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)].map(rounded);

  function finish(area) {
    const by = pressed;
    setDrawing(false);
    drawn(area, by);
  }

  function tap(at) {
    const closes = tapped.length && (near(at, tapped[0]) || near(at, tapped.at(-1)));
    if (closes && tapped.length > 2) return finish(tapped);
    if (!closes) tapped = [...tapped, at];
    setDrawing(true);
  }

  canvas.addEventListener("pointerdown", (pointer) => {
    const scrolls = pointer.pointerType !== "mouse" && !canvas.classList.contains("drawing");
    if (drag || scrolls || pointer.button) return;
    if (!canvas.parentNode.querySelector("img")) return say("You can draw once there is a picture.");
    drag = { id: pointer.pointerId, from: place(pointer) };
    canvas.setPointerCapture(drag.id);
  });
  canvas.addEventListener("pointermove", (pointer) => {
    if (tapped.length) sketch([...tapped, place(pointer)]);
    else if (pointer.pointerId === drag?.id) sketch(corners(rectangle(drag.from, place(pointer))));
  });
  canvas.addEventListener("pointerup", (pointer) => {
    if (pointer.pointerId !== drag?.id) return;
    const [from, to] = [drag.from, place(pointer)];
    drag = null;
    if (tapped.length || near(from, to)) return tap(to);
    const area = rectangle(from, to);
    if (Math.min(area[2], area[3]) < SMALLEST) sketch([]);
    else finish(area);
  });
  canvas.addEventListener("pointercancel", () => {
    drag = null;
    sketch(tapped);
  });
  document.addEventListener("keydown", (key) => {
    if (key.key === "Escape") setDrawing(false);
    if (key.key === "Enter" && tapped.length > 2) {
      key.preventDefault();
      finish(tapped);
    }
  });
  for (const each of buttons) each.onclick = () => setDrawing(each !== pressed, each);
}
