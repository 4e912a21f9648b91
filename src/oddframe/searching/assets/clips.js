// Without this script, a clip opens by itself, as any link does.
const player = document.getElementById("player");
const video = player.querySelector("video");
document.addEventListener("click", (click) => {
  const link = click.target.closest("a.clip");
  if (click.target === player) player.close();
  if (!link) return;
  click.preventDefault();
  video.src = link.getAttribute("href");
  player.showModal();
});
player.addEventListener("close", () => video.pause());
