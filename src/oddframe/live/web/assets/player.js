// Plays one event's clip at a time. Clips are the camera's own packets, so boxes are laid on top.
import { call, say } from "./live.js";

const RUN_UP_S = 2;
const BOX_HOLDS_S = 0.35;
let playing = null;
let failed = false;

function boxesAt(boxes, seconds) {
  const latest = boxes.findLast((box) => box.seconds <= seconds);
  const holds = latest && seconds - latest.seconds < BOX_HOLDS_S;
  return holds ? boxes.filter((box) => box.seconds === latest.seconds) : [];
}

function follow(video, event) {
  const layer = video.nextElementSibling;
  const rectangle = (box) => {
    const shape = document.createElementNS(layer.namespaceURI, "rect");
    for (const name of ["x", "y", "width", "height"]) shape.setAttribute(name, box[name]);
    return shape;
  };
  let first;
  const paint = () => {
    const boxes = boxesAt(event.boxes, video.currentTime - event.clip_lead_s);
    if (boxes[0] !== first) layer.replaceChildren(...boxes.map(rectangle));
    first = boxes[0];
    if (video === playing) requestAnimationFrame(paint);
  };
  layer.replaceChildren();
  paint();
}

// A clip that failed is tried `again` only when asked, since the browser may be unable to play it.
export async function play(card, enlarged, { again = false } = {}) {
  const video = card?.querySelector("video") ?? null;
  video?.toggleAttribute("controls", enlarged);
  if (video === playing && !(failed && again)) return;
  if (playing) {
    playing.hidden = true;
    playing.pause();
    playing.load(); // gives its connection back; a browser has only six
  }
  playing = video;
  failed = false;
  const event = video && (await call("GET", `/api/events/${card.dataset.id}`));
  if (!video || video !== playing) return;
  failed = !event;
  if (failed) return;
  video.onerror = () => {
    video.hidden = true;
    failed ||= video === playing;
    say("The clip cannot be played. Press play to try again, or save it.");
  };
  video.onloadeddata = () => (video.hidden = video !== playing);
  video.muted = true;
  video.currentTime = Math.max(0, event.clip_lead_s - RUN_UP_S);
  follow(video, event);
  // Where a phone will not start a clip by itself, its controls are the way to play it.
  video.play().catch((error) => {
    if (error.name === "NotAllowedError") video.hidden = false;
  });
}

// A video that fills the screen by itself leaves its boxes behind, so its whole stage does.
function toggleFullScreen({ type, target }) {
  const stage = target.closest(type === "click" ? ".full" : ".enlarged video")?.closest(".stage");
  if (stage && document.fullscreenElement) document.exitFullscreen();
  else stage?.requestFullscreen();
}
document.addEventListener("click", toggleFullScreen);
document.addEventListener("dblclick", toggleFullScreen);
document.body.classList.toggle("no-full-screen", !document.fullscreenEnabled);
