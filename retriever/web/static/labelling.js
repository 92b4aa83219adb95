// What a person can do to the tiles. Each action takes its tiles at the moment of the key or click.
import { call, withParameters } from "./server.js";
import { isDrawn } from "./sight.js";
import { change, complain, say, state } from "./state.js";
import { show } from "./views.js";

export const board = () => (state.isLeaving ? null : state.view?.board);

const keyOf = (tile) => tile.dataset.key;
const isOpen = (tile) => !tile.dataset.was;
const isSeen = (tile) => state.seen.has(keyOf(tile));
const isSelected = (tile) => state.selected.has(keyOf(tile));
const tiles = () => (board() ? [...state.view.tiles.values()] : []).filter((tile) => !state.saving.has(keyOf(tile)));

export const isForAll = () => board()?.kind === "cell" && !state.selected.size;

/** The tiles that a class would go to. */
export function chosen() {
  if (isForAll()) return state.saving.size ? [] : tiles();
  return tiles().filter(board()?.kind === "single" ? isSeen : isSelected);
}

export const unconfirmed = () => tiles().filter((tile) => isOpen(tile) && tile.dataset.proposal && !isSelected(tile));

/** The tiles that Confirm would give their proposals. */
export const confirmable = () => unconfirmed().filter(isSeen);

/** Whether all these have their labels, and there is somewhere to go on to. */
export function isFinished() {
  const { again, onward } = board() ?? {};
  return Boolean(onward) && onward !== again && !state.saving.size && tiles().length > 0 && !tiles().some(isOpen);
}

export function toggle(tile) {
  if (!board() || board().kind === "single") return;
  if (!isDrawn(tile) && !tile.dataset.was) return complain("That picture is not shown, so it cannot be labelled.");
  const selected = new Set(state.selected);
  if (!selected.delete(keyOf(tile))) selected.add(keyOf(tile));
  change({ selected });
}

export function selectAll(group) {
  const keys = tiles().filter((tile) => group.contains(tile) && isSeen(tile)).map(keyOf);
  change({ selected: new Set([...state.selected, ...keys]) });
}

/** Gives the chosen tiles a class, or with null takes their labels away. Says whether it could. */
export function label(name) {
  const some = chosen();
  if (!some.length) return refuse(board()?.kind === "grid" ? "Click the pictures first, then pick their class." : null);
  const { kind, again, onward } = board();
  const isLast = name !== null && tiles().every((tile) => some.includes(tile) || !isOpen(tile));
  const isMending = kind === "grid" && !some.some(isOpen);
  save(some, () => name, (isLast && !isMending && onward) || again);
  return true;
}

/** Selected tiles are the wrong ones, so they stay until they have their class. */
export function confirm() {
  const some = confirmable();
  if (isFinished()) return inTurn((isStillHere) => isStillHere() && isFinished() && show(board().onward));
  if (!some.length) return refuse(unconfirmed().length || !board() ? null : "There is nothing to confirm here.");
  const { again, onward, showing } = board();
  const wrong = [...state.selected].map((key) => ["keys", key]);
  const held = showing ? withParameters(showing, wrong) : again;
  save(some, (tile) => tile.dataset.proposal, wrong.length ? held : (onward ?? again));
}

function refuse(why) {
  if (!state.saving.size) complain(why ?? "Not saved: a picture has to be on the screen for a moment first.");
  return false;
}

function save(some, labelOf, next) {
  const { labels, again } = board();
  const url = withParameters(labels, { in_bulk: isForAll() });
  const answers = some.map((tile) => ({ key: keyOf(tile), was: tile.dataset.was ?? null, label: labelOf(tile) }));
  const keys = new Set(some.map(keyOf));
  const without = (set) => new Set([...set].filter((key) => !keys.has(key)));
  change({ saving: new Set([...state.saving, ...keys]), selected: without(state.selected) });
  inTurn(async (isStillHere) => {
    try {
      const { words } = await call(url, { answers }).catch(({ message }) => Promise.reject(new Error(`Not saved. ${message}`)));
      say(words);
      if (isStillHere()) await show(next, next === again);
    } finally {
      change({ saving: without(state.saving) });
    }
  });
}

/** `way` is undo or redo. It is for the last step here, once the steps before it are saved. */
export function turn(way) {
  if (!board()) return;
  inTurn(async (isStillHere) => {
    if (!isStillHere()) return;
    const { [way]: action, again, showing } = board();
    if (!action) return complain(`There is nothing to ${way} here.`);
    const { words, keys } = await call(`/actions/${action.id}/${way}`, {});
    say(words);
    const moved = keys.map((key) => ["keys", key]);
    const isElsewhere = showing && !keys.every((key) => state.view.tiles.has(key));
    if (isStillHere()) await show(isElsewhere ? withParameters(showing, moved) : again, !isElsewhere);
  });
}

/** Shows the same pictures as they are stored now, if another tab has got to a later revision. */
export function refresh(revision = Infinity) {
  inTurn((isStillHere) => isStillHere() && board()?.revision < revision && show(board().again, true));
}

let steps = Promise.resolve();

/** Steps reach the server in the order in which they were taken. */
function inTurn(step) {
  const { visit } = state;
  steps = steps.then(() => step(() => visit === state.visit && !state.isLeaving)).catch((error) => complain(error.message));
}
