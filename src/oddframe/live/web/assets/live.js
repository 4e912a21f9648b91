// What the pages share: calls to the API, messages, and keeping up with the server.

const toast = document.getElementById("toast");
const rendered = new Map(liveParts(document).map((part) => [part.id, part.outerHTML]));
let fading;
let changes = 0;

function liveParts(page) {
  return [...page.querySelectorAll("[data-live]")];
}

export function say(words, undo) {
  const [text, button] = toast.children;
  text.textContent = words;
  button.hidden = !undo;
  button.onclick = undo;
  toast.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (toast.hidden = true), 8000);
}

// Gives null after a failure, which it has then told the operator of.
export async function call(method, path, body) {
  try {
    const headers = { "Content-Type": "application/json" };
    const answer = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
    const json = await answer.json();
    if (answer.ok) return json;
    say(json.detail);
  } catch {
    say(`oddframe does not answer${method === "GET" ? "" : ", so that was not saved"}.`);
  } finally {
    if (method !== "GET") changes += 1;
  }
  return null;
}

// Gives the page as the server now renders it, or null.
export async function refresh(address = location.href) {
  const before = changes;
  let answer, html;
  try {
    answer = await fetch(address, { signal: AbortSignal.timeout(15000) });
    html = await answer.text();
  } catch {
    answer = null;
  }
  if (answer?.status === 401) location.reload();
  if (answer?.status === 404) document.dispatchEvent(new Event("gone"));
  const answers = Boolean(answer && answer.status < 500);
  document.getElementById("unreachable").hidden = answers;
  if (!answers) forgetStates();
  // An answer from before the operator's last change would seem to take it back.
  if (!answer?.ok || before !== changes) return null;
  const page = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement.id;
  for (const part of liveParts(page)) {
    const old = document.getElementById(part.id);
    if (!old || rendered.get(part.id) === part.outerHTML) continue;
    rendered.set(part.id, part.outerHTML);
    old.replaceWith(document.importNode(part, true));
  }
  if (focused !== document.activeElement.id) {
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
  document.dispatchEvent(new CustomEvent("refreshed", { detail: page }));
  return page;
}

// What only the server can vouch for gives way to its `data-unknown`, until the server is back.
function forgetStates() {
  for (const part of document.querySelectorAll("[data-unknown]:not(.unknown)")) {
    part.className = `${part.classList[0] ?? ""} unknown`;
    part.textContent = part.dataset.unknown;
    rendered.delete(part.id);
  }
}

export async function every(milliseconds, work) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, milliseconds));
    if (!document.hidden) await work();
  }
}

// Boxes and areas are fractions of the picture, so their frame must have its very shape.
function fitScreen(media) {
  const width = media.naturalWidth ?? media.videoWidth;
  const height = media.naturalHeight ?? media.videoHeight;
  if (width) media.closest(".screen:not(.fixed)")?.style.setProperty("--shape", width / height);
}
for (const kind of ["load", "loadedmetadata"]) {
  document.addEventListener(kind, (loaded) => fitScreen(loaded.target), true);
}
[...document.images].forEach(fitScreen);
