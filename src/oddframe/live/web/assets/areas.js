// A camera's ignored areas and zones. Only what was changed here is sent, and only when it is
// saved, so that nothing which another device has saved meanwhile is lost.
import { drawOn, showAreas } from "./drawing.js";
import { call, refresh, say } from "./live.js";

const panel = document.getElementById("areas");
const [canvas, hint, list, save, cancel, drawArea, drawZone, form] = [
  ".canvas", ".hint", ".ignored", ".save", ".cancel", ".draw-area", ".draw-zone", "form",
].map((selector) => panel.querySelector(selector));
const fields = form.elements;
let saved, shownFor;
let added = [];
let removed = [];
let draft = null; // the zone in the form: its area, and the name that it was saved under

const among = (areas, area) => areas.some((other) => `${other}` === `${area}`);

function chip(area, index) {
  const button = document.createElement("button");
  button.textContent = `Area ${index + 1} ×`;
  button.setAttribute("aria-label", `Remove area ${index + 1}`);
  button.onclick = (click) => {
    if (click.detail > 1) return; // The next one has moved under the finger.
    if (among(added, area)) added = added.filter((other) => other !== area);
    else removed.push(area);
    show();
  };
  return button;
}

function show() {
  const ignored = [...saved.ignored.filter((area) => !among([...removed, ...added], area)), ...added];
  const zones = Object.entries(saved.zones).filter(([name]) => name !== draft?.name);
  showAreas(canvas, [
    ...ignored.map((area, index) => ({ area, style: "ignored", label: `${index + 1}` })),
    ...zones.map(([label, { area }]) => ({ area, label })),
    ...(draft ? [{ area: draft.area, style: "draft" }] : []),
  ]);
  list.replaceChildren(...ignored.map(chip));
  save.hidden = cancel.hidden = !added.length && !removed.length;
  form.hidden = !draft;
  drawZone.textContent = draft ? "Draw it again" : "Draw a zone";
}

function follow() {
  const { areas } = document.getElementById("zones").dataset;
  if (areas === shownFor) return;
  [saved, shownFor] = [JSON.parse(areas), areas];
  show();
}

async function send(change, told) {
  const camera = await call("PATCH", panel.dataset.api, change);
  if (!camera) return false;
  saved = camera;
  say(told);
  refresh();
  return true;
}

function edit(area, name = "", zone = {}) {
  draft = { area, name };
  fields.name.value = name;
  fields.hours.value = zone.hours ?? "";
  fields.stay_s.value = zone.stay_s || "";
  for (const box of fields.kinds) box.checked = Boolean(zone.kinds?.includes(box.value));
  show();
  fields.name.focus();
}

function closeForm() {
  draft = null;
  show();
}

function drawn(area, button) {
  if (draft && button !== drawArea) draft.area = area;
  else if (button === drawZone) edit(area);
  else added.push(area);
  show();
}

drawOn(canvas, { drawn, button: [drawArea, drawZone], hint });
cancel.onclick = () => {
  [added, removed] = [[], []];
  show();
};
save.onclick = async () => {
  const change = { add_ignored: [...added], remove_ignored: [...removed] };
  if (!(await send(change, "The ignored areas are saved."))) return;
  added = added.filter((area) => !change.add_ignored.includes(area));
  removed = removed.filter((area) => !change.remove_ignored.includes(area));
  show();
};

panel.addEventListener("click", (click) => {
  const name = click.target.dataset.edit;
  if (name) edit(saved.zones[name].area, name, saved.zones[name]);
});
form.onreset = closeForm;
form.onsubmit = async (submit) => {
  submit.preventDefault();
  const name = fields.name.value.trim().replace(/\s+/g, " ");
  if (name !== draft.name && Object.hasOwn(saved.zones, name)) {
    return say(`There is a zone ${name} already; give this one another name.`);
  }
  const zone = {
    area: draft.area,
    hours: fields.hours.value.trim() || null,
    kinds: [...fields.kinds].filter((box) => box.checked).map((box) => box.value),
    stay_s: Number(fields.stay_s.value),
  };
  const zones = { ...(draft.name && { [draft.name]: null }), [name]: zone };
  if (await send({ zones }, `Zone ${name} is saved.`)) closeForm();
};

document.addEventListener("refreshed", follow);
follow();
