// Which tiles a person has really had before her: loaded, and on the screen for a moment.
// No other tile can be confirmed, so neither a quick key nor a long page invents a check.
import { change, onChange, state } from "./state.js";

// Longer than the gap in a double click, and shorter than a look.
const LOOK_MS = 400;
const TICK_MS = 50;
const VISIBLE_SHARE = 0.7;

const onScreen = new Set();
const since = new Map();
let watched = null;

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, intersectionRatio } of entries) {
      if (target.isConnected) onScreen[intersectionRatio >= VISIBLE_SHARE ? "add" : "delete"](target.parentElement);
    }
  },
  { threshold: VISIBLE_SHARE },
);

onChange(() => {
  if (state.view?.tiles === watched) return;
  watched = state.view?.tiles;
  observer.disconnect();
  onScreen.clear();
  since.clear();
  for (const tile of watched?.values() ?? []) observer.observe(tile.querySelector(".frame"));
});

export function isDrawn(tile) {
  const image = tile.querySelector("img");
  return image.complete && image.naturalWidth > 0;
}

setInterval(() => {
  const canSee = !document.hidden && !state.isLeaving && !document.querySelector("dialog[open]");
  const visible = canSee ? [...onScreen].filter(isDrawn) : [];
  const now = performance.now();
  for (const tile of since.keys()) if (!visible.includes(tile)) since.delete(tile);
  for (const tile of visible) if (!since.has(tile)) since.set(tile, now);
  const keys = visible.filter((tile) => now - since.get(tile) >= LOOK_MS).map((tile) => tile.dataset.key);
  if (keys.some((key) => !state.seen.has(key))) change({ seen: new Set([...state.seen, ...keys]) });
}, TICK_MS);
