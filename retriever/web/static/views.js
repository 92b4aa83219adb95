// The address after the `#` names a view. The server draws it, from what is stored.
import { $, fill, on } from "./dom.js";
import { latestOnly, withParameters } from "./server.js";
import { busy, change, complain, onChange, state } from "./state.js";

const TILE = { width: 120, height: 136 };
const TILE_SIDES = [260, 230, 200, 180, 160, 144, 128, 112];
const AROUND = { width: 330, height: 300 };
const FEWEST = 12;
const MOST = 60;
// Someone who goes quickly from one object to the next does not wait for its nearest references.
const LINGER_MS = 350;

const [fetchView, fetchAside, fetchPart] = [latestOnly(), latestOnly(), latestOnly()];
const main = document.querySelector("main");
let linger;

export const here = () => location.hash.slice(1) || "find";
export const tab = () => here().split(/[/?]/)[0];

/** About as many pictures as fit without scrolling. */
function room() {
  const across = (length, side) => Math.max(1, Math.floor((length - AROUND[side]) / TILE[side]));
  return Math.min(MOST, Math.max(FEWEST, across(innerWidth, "width") * across(innerHeight, "height")));
}

/** Draws a view. `isSame` keeps the scroll position, for the same pictures again. */
export async function show(address, isSame = false) {
  const answer = await fetchView(withParameters(`/views/${address}`, { room: room() }));
  if (!answer) return;
  const { html, board, aside } = answer;
  const isNew = html !== state.view?.html || state.isLeaving;
  if (isNew) fill($("view"), html);
  const tiles = isNew ? new Map([...$("view").querySelectorAll(".tile")].map((tile) => [tile.dataset.key, tile])) : state.view.tiles;
  // A picture whose label has changed must be looked at again, or a key would overwrite another tab's answer.
  const isAsBefore = (key) => tiles.has(key) && tiles.get(key).dataset.was === state.view?.tiles.get(key)?.dataset.was;
  const staying = (keys) => new Set([...keys].filter(isAsBefore));
  if (aside !== state.view?.aside) $("aside").replaceChildren();
  if (board?.kind === "single") history.replaceState(null, "", `#${board.again}`);
  change({ view: { html, board, aside, tiles }, isLeaving: false, selected: staying(state.selected), seen: staying(state.seen) });
  if (!isSame) fit();
  showAside(aside);
  if (isNew) showPartLater($("view").querySelector("[data-load]"));
}

/** The largest tiles with which the view needs no scrolling, or else the usual ones. */
function fit() {
  main.scrollTop = 0;
  for (const side of TILE_SIDES) {
    main.style.setProperty("--tile", `${side}px`);
    if (main.scrollHeight <= main.clientHeight) return;
  }
  main.style.removeProperty("--tile");
}

async function showAside(address) {
  $("aside").ariaBusy = "true";
  const answer = await fetchAside(address ? `/views/${address}` : undefined).catch((error) => complain(error.message));
  if (!answer) return;
  fill($("aside"), answer.html);
  $("aside").ariaBusy = "false";
}

function showPartLater(place) {
  clearTimeout(linger);
  if (!place) return;
  linger = setTimeout(async () => {
    try {
      const answer = await fetchPart(`/views/${place.dataset.load}`);
      if (answer) fill(place, answer.html);
    } catch (error) {
      place.textContent = error.message;
    }
  }, LINGER_MS);
}

/** Opens what the address names. Nothing of the view before can be labelled from now on. */
export function open() {
  change({ visit: state.visit + 1, isLeaving: true, selected: new Set(), seen: new Set(), picked: null });
  if (tab() === "find") return showNothing();
  return busy("Loading", () =>
    show(here()).catch((error) => {
      showNothing();
      throw error;
    }),
  );
}

function showNothing() {
  fetchView();
  $("view").replaceChildren();
  change({ view: null, isLeaving: false });
}

export function go(address) {
  history.pushState(null, "", `#${address}`);
  return open();
}

on("click", "a[href^='#']", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (event.detail > 1 && !link.dataset.press) return;
  change({ notice: null });
  go(link.getAttribute("href").slice(1));
});

addEventListener("hashchange", () => {
  change({ notice: null });
  open();
});

onChange(() => {
  for (const link of $("tabs").children) link.ariaCurrent = link.hash === `#${tab()}`;
  $("find").hidden = tab() !== "find";
  $("view").hidden = tab() === "find";
  $("view").ariaBusy = state.isLeaving;
  $("aside").hidden = !state.view?.aside;
});
