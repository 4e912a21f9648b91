import { call, refresh, say } from "./live.js";

const panel = document.getElementById("sensitivity");
const [slider, bars, value, words, save] = ["input", ".bars", ".value", "output", ".save"].map(
  (selector) => panel.querySelector(selector),
);
const onServer = () => Number(document.getElementById("saved-sensitivity").value);
let saved = onServer();
let replay = null;
let loading = false;

const counted = (count) => `${count.toLocaleString("en")} event${count === 1 ? "" : "s"}`;

function described(outcome) {
  if (!replay.watched_s) return "Once this camera has been watched, its events are counted here.";
  const hours = replay.watched_s / 3600;
  const watched = hours < 1 ? `${Math.ceil(60 * hours)} min` : `${Math.round(hours)} h`;
  const day = replay.day < panel.dataset.today ? "yesterday" : "today";
  const marks = ["unusual", "normal"]
    .map((mark) => [mark, outcome[`marked_${mark}`], replay[`marked_${mark}`]])
    .filter(([, , all]) => all)
    .map(([mark, raised, all]) => `, ${raised} of ${all} marked ${mark}`);
  return `${counted(outcome.events)} ${day} (${watched} watched)${marks.join("")}.`;
}

function bar({ events }, index, outcomes) {
  const most = Math.max(1, ...outcomes.map((outcome) => outcome.events));
  const column = document.createElement("span");
  column.textContent = events < 1000 ? events : `${Math.round(events / 1000)}k`;
  // Counts grow a hundredfold from end to end, and the small ones matter most.
  column.style.setProperty("--share", Math.log1p(events) / Math.log1p(most));
  column.onclick = () => {
    slider.value = index;
    show();
  };
  return column;
}

const chosen = () => replay?.outcomes[slider.value];
const place = (wanted) => replay?.outcomes.findIndex((each) => each.sensitivity === wanted) ?? -1;

function show() {
  value.textContent = slider.ariaValueText = chosen().sensitivity;
  words.value = described(chosen());
  save.disabled = chosen().sensitivity === saved;
  [...bars.children].forEach((each, n) => each.classList.toggle("chosen", n === +slider.value));
}

async function load() {
  loading = true;
  const asked = fetch(`${panel.dataset.api}/replay`, { signal: AbortSignal.timeout(60000) });
  const given = await asked.then((answer) => (answer.ok ? answer.json() : null)).catch(() => null);
  loading = false;
  if (!given) {
    words.value = "The counts could not be loaded; trying again.";
    return false;
  }
  replay = given;
  bars.replaceChildren(...(replay.watched_s ? replay.outcomes.map(bar) : []));
  slider.max = replay.outcomes.length - 1;
  slider.disabled = false;
  return true;
}

// It can be changed elsewhere too. A setting that is being tried out here stays on the slider.
async function follow() {
  const now = onServer();
  if (loading || (now === saved && place(now) >= 0)) return;
  const trying = save.disabled ? null : chosen().sensitivity;
  if (trying === null) value.textContent = now;
  saved = now;
  if (place(now) < 0 && !(await load())) return;
  slider.value = place(place(trying) < 0 ? now : trying);
  show();
}

slider.oninput = show;
save.onclick = async () => {
  const camera = await call("PATCH", panel.dataset.api, { sensitivity: chosen().sensitivity });
  if (!camera) return;
  say(`The sensitivity is now ${camera.sensitivity}.`);
  await refresh();
};
document.addEventListener("refreshed", follow);
follow();
