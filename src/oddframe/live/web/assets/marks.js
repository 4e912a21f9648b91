// Marks show at once and are saved behind the scenes, each event's apart from the others'. One that
// cannot be saved stays in sight and is tried again, on the next page too.

const PATIENCE_MS = 5000;
const RETRY_MS = 2000;
const KEY = "unsaved marks";

const unsaved = new Map(JSON.parse(sessionStorage.getItem(KEY) ?? "[]")); // marks, by event
const sending = new Map(); // promises, likewise
const failures = new Map(); // reasons, likewise
const banner = document.getElementById("unsaved");
let saves = 0;

const cardOf = (id) => document.getElementById(`event-${id}`);

export const markOf = (card) => card.querySelector("[aria-pressed=true]")?.dataset.mark ?? null;

function press(card, mark) {
  for (const button of card?.querySelectorAll("[data-mark]") ?? []) {
    button.setAttribute("aria-pressed", button.dataset.mark === mark);
  }
}

function show() {
  sessionStorage.setItem(KEY, JSON.stringify([...unsaved]));
  for (const card of document.querySelectorAll("article")) {
    card.classList.toggle("unsaved", failures.has(card.dataset.id));
  }
  const reasons = [...new Set(failures.values())].join(" ");
  const again = [...failures.keys()].some((id) => unsaved.has(id)) ? " Trying again…" : "";
  const count = failures.size === 1 ? "1 mark is" : `${failures.size} marks are`;
  const words = `${count} not saved. ${reasons}${again}`;
  if (banner.textContent !== words) banner.textContent = words;
  banner.hidden = !failures.size;
}

// Gives why it failed, and whether that is for good.
async function put(id, mark) {
  try {
    const answer = await fetch(`/api/events/${id}/mark`, {
      method: "PUT",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ mark }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    return answer.ok ? {} : { why: (await answer.json()).detail, gone: answer.status === 404 };
  } catch {
    return { why: "oddframe does not answer." };
  }
}

// An event's marks go one after the other, so that the last one given is the one that stays.
async function send(id) {
  while (unsaved.has(id)) {
    const mark = unsaved.get(id);
    const { why, gone } = await put(id, mark);
    saves += 1;
    if (why) failures.set(id, why);
    else failures.delete(id);
    if (gone || (!why && unsaved.get(id) === mark)) unsaved.delete(id);
    if (gone) press(cardOf(id), null);
    show();
    if (why && !gone) await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
  sending.delete(id);
}

// Gives, once it has been saved, whether it is still the event's mark.
export async function setMark(id, mark) {
  unsaved.set(id, mark);
  press(cardOf(id), mark);
  show();
  if (!sending.has(id)) sending.set(id, send(id));
  await sending.get(id);
  return !failures.has(id) && (!cardOf(id) || markOf(cardOf(id)) === mark);
}

// Takes over the marks of the page that `load` gives, which may have been set on another device.
export async function followMarks(load) {
  const before = saves;
  const page = await load();
  for (const card of page && before === saves ? page.querySelectorAll("article") : []) {
    if (!unsaved.has(card.dataset.id)) press(cardOf(card.dataset.id), markOf(card));
  }
  return page;
}

addEventListener("beforeunload", (leaving) => {
  if ([...unsaved.keys()].some((id) => failures.has(id))) leaving.preventDefault();
});
for (const [id, mark] of unsaved) setMark(id, mark);
