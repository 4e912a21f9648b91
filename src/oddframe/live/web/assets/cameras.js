import { call, every, refresh, say } from "./live.js";

const names = (page) => page.querySelector("[data-cameras]")?.dataset.cameras;

function renewPictures() {
  for (const picture of document.querySelectorAll(".live:is(.learning, .watching) img")) {
    if (picture.complete) picture.src = `${picture.src.split("?")[0]}?${Date.now()}`;
  }
}

document.addEventListener("click", async (click) => {
  const button = click.target.closest("[data-method]");
  if (!button) return;
  const { method, to, body, confirm: question } = button.dataset;
  if (question && !confirm(question)) return;
  await call(method, to, body && JSON.parse(body));
  await refresh();
});

document.getElementById("test-alert")?.addEventListener("click", async (click) => {
  const notice = await call("POST", click.target.dataset.to);
  if (notice) say(notice.suppressed ? `Not sent: ${notice.suppressed}.` : "A test is on its way.");
});

// The service was started again with other cameras, or without this one.
document.addEventListener("refreshed", ({ detail }) => {
  if (names(detail) !== names(document)) location.reload();
});
document.addEventListener("gone", () => location.reload());

every(1000, renewPictures);
every(1000, refresh);
