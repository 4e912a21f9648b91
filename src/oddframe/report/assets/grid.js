// A grid of events, for the report and the review page alike. One card at most is the current one:
// it is outlined, it plays, the keys act on it, and a click or Enter enlarges it.

const NEAR_PX = 14;

function showing(card) {
  const { top, bottom } = card.getBoundingClientRect();
  const covered = document.querySelector(".toolbar")?.getBoundingClientRect().bottom ?? 0;
  const seen = Math.min(bottom, innerHeight) - Math.max(top, covered);
  return seen > Math.min(40, (bottom - top) / 2);
}

export class Grid {
  current = null;
  enlarged = false;
  #passedTheEnd = false;
  #list;
  #changed;

  // `changed` is given the current card whenever that, or its size, has changed.
  constructor(list, changed) {
    this.#list = list;
    this.#changed = changed;
    list.addEventListener("click", (click) => this.#clicked(click));
    list.addEventListener("focusin", ({ target }) => {
      // A pointer chooses by its click, so that nothing moves between the press and the release.
      if (target.matches(":focus-visible")) this.select(target.closest("article"));
    });
    addEventListener("scroll", () => this.followScrolling(), { passive: true });
    document.getElementById("next")?.addEventListener("click", () => this.step(1));
    document.getElementById("previous")?.addEventListener("click", () => this.step(-1));
  }

  // Those that no filter hides.
  get cards() {
    return [...this.#list.querySelectorAll("article:not([hidden])")];
  }

  get currentShows() {
    return Boolean(this.current && showing(this.current));
  }

  select(card, enlarged = this.enlarged) {
    if (card === this.current && enlarged === this.enlarged) return;
    const before = this.current;
    before?.classList.remove("current", "enlarged");
    card?.classList.add("current");
    card?.classList.toggle("enlarged", enlarged);
    Object.assign(this, { current: card, enlarged });
    this.#passedTheEnd = false;
    if (card !== before && before?.contains(document.activeElement)) {
      if (card) card.focus({ preventScroll: true });
      else document.activeElement.blur();
    }
    this.count();
    this.#changed(card);
  }

  count() {
    const { cards, current } = this;
    const position = document.getElementById("position");
    if (position) position.value = current ? `${cards.indexOf(current) + 1} of ${cards.length}` : "";
  }

  goTo(card, enlarged = this.enlarged) {
    if (!card) return;
    this.select(card, enlarged);
    card.scrollIntoView({ block: enlarged ? "start" : "nearest" });
    card.focus({ preventScroll: true });
  }

  // Whether there was a card to go to.
  step(by) {
    const { cards, current } = this;
    let next = cards[cards.indexOf(current) + by];
    if (this.#passedTheEnd) next = by < 0 ? cards.at(-1) : null;
    else if (!current) next = cards.find(showing) ?? cards[0];
    else if (!showing(current)) next = current;
    this.goTo(next);
    return Boolean(next);
  }

  // No card is current afterwards, until one is chosen.
  passTheEnd() {
    this.select(null);
    this.#passedTheEnd = true;
  }

  followScrolling() {
    if (this.#passedTheEnd || this.enlarged || this.currentShows) return;
    if (document.fullscreenElement || document.querySelector("#reel[open]")) return;
    this.select(this.cards.find(showing) ?? null);
  }

  // `more` has the page's own keys, by name.
  listenToKeys(more) {
    const keys = {
      j: () => this.step(1),
      k: () => this.step(-1),
      enter: () => this.goTo(this.current, !this.enlarged),
      escape: () => this.enlarged && this.goTo(this.current, false),
      " ": () => {
        const video = this.current?.querySelector("video");
        if (video?.paused) video.play().catch(() => {});
        else video?.pause();
      },
      ...more,
    };
    addEventListener("keydown", (press) => {
      const key = press.key.toLowerCase();
      const own = [" ", "enter"].includes(key) ? "a, button, summary, select, video" : null;
      if (press.ctrlKey || press.metaKey || press.altKey || !keys[key]) return;
      if (press.target.closest("input") || (own && press.target.closest(own))) return;
      if (own && !this.current) return;
      press.preventDefault(); // or Space would scroll, and a letter would change a filter
      if (!press.repeat || "jk".includes(key)) keys[key]();
    });
  }

  #clicked(click) {
    const card = click.target.closest("article");
    // The first half of a double click may have moved another card under the pointer.
    if (!card || click.detail > 1) return;
    if (click.target.closest(".close")) this.goTo(card, false);
    else if (card.classList.contains("enlarged")) return;
    else if (click.target.closest("a, button:not(.play)")) this.select(card, false);
    else {
      click.preventDefault(); // or the controls that its clip gains would pause it
      this.goTo(card, true);
    }
  }
}

// An event in a day is a hair wide, so one that is a finger's width away counts as hit.
export function markNear(track, { target, clientX }) {
  const distance = (mark) => {
    const { left, right } = mark.getBoundingClientRect();
    return Math.max(left - clientX, clientX - right);
  };
  const near = [...track.querySelectorAll("a")].filter((mark) => distance(mark) < NEAR_PX);
  return target.closest("a") ?? near.sort((a, b) => distance(a) - distance(b))[0];
}
