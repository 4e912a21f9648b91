// The search is a plain form, so its address can be kept. Drawing an area fills in one field.
import { drawOn, showAreas } from "./drawing.js";

const form = document.getElementById("search");
const [screen, canvas, button, hint, picture] = [".screen", ".canvas", ".draw", ".hint", "img"].map(
  (selector) => form.querySelector(selector),
);
const { area, camera, changes, kind } = form.elements;
const corners = JSON.parse(form.dataset.corners);

function search(drawn) {
  area.value = drawn.join(Array.isArray(drawn[0]) ? " " : ",");
  showAreas(canvas, [{ area: drawn }]);
  form.requestSubmit();
}

showAreas(canvas, corners ? [{ area: corners }] : []);
drawOn(canvas, { drawn: search, button, hint });
picture?.decode().then(() => {
  screen.style.setProperty("--shape", picture.naturalWidth / picture.naturalHeight);
});
camera.onchange = () => {
  area.value = ""; // It was a place in another view.
  form.requestSubmit();
};
changes.onchange = kind.onchange = () => form.requestSubmit();
