import { Grid, markNear } from "./grid.js";
import { every, refresh, say } from "./live.js";
import { followMarks, markOf, setMark } from "./marks.js";
import { play } from "./player.js";

const DOUBLE_TAP_MS = 500;

const byId = (id) => document.getElementById(id);
const form = byId("choice"); // An event's own page has none.
const grid = new Grid(byId("cards"), (card) => play(card, grid.enlarged));
const undoable = [];
let lastTap = {};
let cutOff = false;

async function change(card, mark, words) {
  byId("undo").disabled = !undoable.length;
  if (await setMark(card.dataset.id, mark)) say(words, undoable.length ? undo : undefined);
}

function markAs(card, mark) {
  if (mark === markOf(card)) return;
  undoable.push({ card, before: markOf(card) });
  change(card, mark, mark ? `Marked as ${mark}.` : "The mark is taken back.");
}

function markAndGoOn(mark) {
  // What is out of sight is shown, and not marked.
  if (!grid.currentShows) return grid.step(1);
  markAs(grid.current, mark);
  if (!form || grid.step(1)) return;
  grid.passTheEnd();
  byId("position").value = "That was the last";
  byId("older")?.focus();
}

function undo() {
  const last = undoable.pop();
  if (!last) return;
  grid.goTo(last.card);
  change(last.card, last.before, "Undone.");
}

// New events are offered and not slipped in, or a mark could land on the wrong one.
async function keepUp() {
  const { cards } = grid;
  const address = new URL(location);
  // A card stays up to date though its mark, or a newer event, has taken it off the list.
  for (const card of form ? cards : []) address.searchParams.append("also", card.dataset.id);
  const page = await followMarks(() => refresh(address));
  if (page) {
    const listed = [...page.querySelectorAll("#cards article")];
    const newer = listed.filter((card) => !byId(card.id) && card.id > (cards.at(-1)?.id ?? ""));
    if (newer.length && !cards.length) location.reload();
    else if (newer.length) {
      Object.assign(byId("newer"), { hidden: false, textContent: `${newer.length} new` });
    }
    play(grid.current, grid.enlarged, { again: cutOff });
  }
  cutOff = !page;
}

function tapped(button, click) {
  const repeated = button === lastTap.button && click.timeStamp - lastTap.at < DOUBLE_TAP_MS;
  lastTap = { button, at: click.timeStamp };
  if (repeated || click.detail > 1) return;
  const card = button.closest("article");
  markAs(card, button.dataset.mark === markOf(card) ? null : button.dataset.mark);
}

document.addEventListener("click", (click) => {
  const [button, track, start] = ["[data-mark]", ".track", ".play"].map((selector) =>
    click.target.closest(selector),
  );
  if (button) tapped(button, click);
  if (start) play(grid.current, grid.enlarged, { again: true });
  const address = track && markNear(track, click)?.getAttribute("href");
  if (!address) return;
  click.preventDefault();
  const card = byId(`event-${address.split("/").pop()}`);
  if (card) grid.goTo(card, true);
  else location.assign(address);
});

// A date changes with each digit that is typed, so it counts only once it is entered or left.
function followChoices() {
  let typing = false;
  const submit = () => form.checkValidity() && form.submit();
  const { day } = form.elements;
  day.addEventListener("keydown", ({ key }) => {
    typing ||= /^(\w|Arrow\w+|Backspace|Delete)$/.test(key);
  });
  day.addEventListener("pointerdown", () => (typing = false));
  day.addEventListener("blur", () => day.value !== day.defaultValue && submit());
  form.addEventListener("change", ({ target }) => {
    if (target === day && typing) byId("show").hidden = false;
    else submit();
  });
  // On a slow network, a box can be changed before this script has come.
  const chosen = [...form.querySelectorAll("option:checked")];
  const early = chosen.some((option) => option.index && !option.defaultSelected);
  if (early && performance.getEntriesByType("navigation")[0]?.type === "navigate") submit();
  // Going back brings the boxes as they were left, with the list as it was before.
  addEventListener("pageshow", () => form.reset());
}

const marking = { n: () => markAndGoOn("normal"), u: () => markAndGoOn("unusual"), z: undo };
grid.listenToKeys(form ? marking : { ...marking, enter: null, escape: null });
byId("undo").addEventListener("click", undo);
byId("newer")?.addEventListener("click", () => location.reload());
if (form) {
  followChoices();
  grid.followScrolling();
} else grid.select(grid.cards[0], true);
every(3000, keepUp);
