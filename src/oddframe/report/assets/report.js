// The page holds grid.js and this as one module.

const SPEEDS = [1, 2, 4, 8];
const reel = document.querySelector("#reel video");
const pointed = document.getElementById("pointed");
const choices = [...document.querySelectorAll("#choice select")];
const list = document.getElementById("cards");
const grid = list && new Grid(list, follow);
let playing = null;
let followedHash = null;
let speed = SPEEDS[0];

const markOf = (card) => `.track a[href="#${card.id}"]`;

// Only the current event plays, so only its clip is ever fetched.
function follow(card) {
  const video = card?.querySelector("video");
  if (video !== playing) {
    playing?.removeAttribute("controls");
    playing?.pause();
    playing?.load(); // shows its poster again
    playing = video;
    if (video) video.defaultPlaybackRate = video.playbackRate = speed;
    // Moving on before a clip has begun rejects the promise, which is no fault.
    video?.play().catch(() => {});
  }
  if (video) reel?.pause();
  video?.toggleAttribute("controls", grid.enlarged);
  for (const mark of document.querySelectorAll(".track .current")) mark.classList.remove("current");
  for (const mark of card ? document.querySelectorAll(markOf(card)) : []) {
    mark.classList.add("current");
  }
  // A link to an event gives it the focus before the address is followed.
  if (location.hash === followedHash) writeAddress();
}

function changeSpeed() {
  const label = document.querySelector("#speed span");
  if (!label) return;
  speed = SPEEDS[(SPEEDS.indexOf(speed) + 1) % SPEEDS.length];
  label.textContent = `${speed}×`;
  if (playing) playing.playbackRate = speed;
}

function applyChoices() {
  const cards = [...list.querySelectorAll("article")];
  const filters = choices.filter(({ name, value }) => name !== "order" && value);
  const order = document.getElementById("order").value || "rank";
  for (const card of cards) {
    card.hidden = filters.some(({ name, value }) => card.dataset[name] !== value);
  }
  list.append(...cards.sort((a, b) => a.dataset[order] - b.dataset[order]));
  const shown = new Set(grid.cards.map((card) => `#${card.id}`));
  for (const mark of document.querySelectorAll(".track a")) {
    mark.classList.toggle("filtered", !shown.has(mark.getAttribute("href")));
  }
  document.getElementById("none").hidden = shown.size > 0;
  grid.count();
}

function writeAddress() {
  const chosen = choices.filter(({ value }) => value).map(({ name, value }) => [name, value]);
  const address = new URL(location);
  address.search = new URLSearchParams(chosen);
  if (grid.enlarged && grid.current) address.hash = grid.current.id;
  else if (address.hash.startsWith("#event-")) address.hash = "";
  if (address.href !== location.href) history.replaceState(null, "", address);
  followedHash = location.hash;
}

function followAddress() {
  const asked = new URLSearchParams(location.search);
  const card = document.getElementById(location.hash.slice(1))?.closest("article");
  for (const choice of choices) {
    choice.value = asked.get(choice.name) ?? "";
    const hides = card && choice.name !== "order" && card.dataset[choice.name] !== choice.value;
    if (hides || choice.selectedIndex < 0) choice.value = "";
  }
  applyChoices();
  if (card) grid.goTo(card, true);
  else grid.followScrolling();
  writeAddress();
}

// `data-clock` has pairs: a second of the track, and what the clock's face showed then.
function timeAt(track, clientX) {
  const { left, width } = track.getBoundingClientRect();
  const seconds = Math.max(0, ((clientX - left) / width) * track.dataset.seconds);
  const [from, face] = JSON.parse(track.dataset.clock).findLast(([at]) => at <= seconds) ?? [];
  if (from === undefined) return "";
  const time = new Date(1000 * (face + seconds - from)).toISOString();
  return face ? time.slice(11, 19) : Math.floor(seconds / 3600) + time.slice(13, 19);
}

function showWhatIsPointedAt(pointer) {
  const track = pointer.target.closest(".track");
  pointed.hidden = !track;
  if (!track) return null;
  const mark = markNear(track, pointer);
  const band = mark?.firstElementChild ?? pointer.target.closest("rect");
  const what = band?.getAttribute("aria-label") ?? "Nothing unusual";
  pointed.textContent = [timeAt(track, pointer.clientX), what].filter(Boolean).join(" · ");
  const half = pointed.offsetWidth / 2;
  const middle = Math.min(Math.max(pointer.clientX, half), document.documentElement.clientWidth - half);
  pointed.style.left = `${middle - half}px`;
  pointed.style.top = `${track.getBoundingClientRect().top + scrollY - pointed.offsetHeight - 4}px`;
  track.classList.toggle("near", Boolean(mark));
  return mark;
}

// The report may have been moved since it was written, so only the browser knows its folder.
function nameTheFolder() {
  if (location.protocol !== "file:") return;
  const folder = decodeURIComponent(location.pathname.replace(/\/[^/]*$/, ""));
  let word = /^[\w/.-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
  if (location.host) word = `"//${location.host}${folder}"`;
  else if (/^\/[a-z]:/i.test(folder)) word = `"${folder.slice(1)}"`;
  for (const place of document.querySelectorAll("code var")) place.textContent = word;
}

// From disk, a browser shows a linked file instead of saving it, and lets a page read only scripts.
function saveClip(click) {
  const link = click.target.closest("a[data-script]");
  if (!link || location.protocol !== "file:") return;
  click.preventDefault();
  const script = Object.assign(document.createElement("script"), { src: link.dataset.script });
  script.onload = script.onerror = () => {
    script.remove();
    if (!script.clip) return open(link.href);
    const bytes = Uint8Array.from(atob(script.clip), (byte) => byte.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
    const download = link.pathname.split("/").pop();
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  document.head.append(script);
}

const timelines = document.getElementById("timelines");
timelines?.addEventListener("pointermove", showWhatIsPointedAt);
timelines?.addEventListener("pointerleave", ({ pointerType }) => {
  pointed.hidden ||= pointerType === "mouse";
});
timelines?.addEventListener("click", (click) => {
  const mark = showWhatIsPointedAt(click);
  if (!mark) return;
  click.preventDefault();
  pointed.hidden = true;
  location.hash = mark.getAttribute("href");
  followAddress();
});

if (grid) {
  list.addEventListener("click", saveClip);
  grid.listenToKeys({ f: changeSpeed });
  document.getElementById("speed")?.addEventListener("click", changeSpeed);
  document.getElementById("choice").addEventListener("change", () => {
    grid.select(null, false);
    applyChoices();
    grid.cards[0]?.scrollIntoView({ block: "nearest" });
    grid.select(grid.cards[0] ?? null);
    writeAddress();
  });
  reel?.addEventListener("play", () => grid.select(null, false));
  reel?.parentElement.addEventListener("toggle", () => {
    if (reel.parentElement.open) reel.play().catch(() => {});
    else reel.pause();
  });
  addEventListener("hashchange", followAddress);
  followAddress();
  nameTheFolder();
}
