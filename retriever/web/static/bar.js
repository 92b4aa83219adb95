// The bar of classes and steps, and the tiles' marks. It is never redrawn, so no typing is lost.
import { $, make, onPress } from "./dom.js";
import { chosen, confirm, confirmable, isFinished, isForAll, label, selectAll, toggle, turn, unconfirmed } from "./labelling.js";
import { onChange, state } from "./state.js";

const NOT_GOODS = "not goods";
let painted = null;

function classButton(name, digit, words = name) {
  const button = make("button", { className: "button", value: name }, make("kbd", {}, digit), ` ${words}`);
  button.dataset.digit = digit;
  return button;
}

function paintClasses({ digits, classes, scope }) {
  const wanted = JSON.stringify([digits, classes, scope]);
  if (wanted === painted) return;
  painted = wanted;
  const buttons = digits.flatMap((name, place) => (name ? classButton(name, place + 1) : []));
  // Beside a limit on "not good", the label's own name would invite taking defects out of the lot.
  if (scope.startsWith("lot")) buttons.push(classButton(NOT_GOODS, 0, "coin, dirt: not goods"));
  $("digits").replaceChildren(...buttons);
  $("classes").replaceChildren(...classes.map((value) => make("option", { value })));
}

function paintSteps(board, some) {
  const [ready, all] = [confirmable().length, unconfirmed().length];
  const [first] = state.view.tiles.values();
  const rest = ready < all ? `${ready} of ${all}` : `the rest (${all})`;
  const what = board.kind === "single" ? first.dataset.proposal : rest;
  $("confirm").firstChild.textContent = isFinished() ? "Next" : `Confirm ${what}`;
  $("confirm").hidden = !isFinished() && !$("view").querySelector("[data-proposal]:not([data-was])");
  $("confirm").disabled = !isFinished() && !ready;
  $("remove").hidden = isForAll() || !some.some((tile) => tile.matches(".done"));
  for (const way of ["undo", "redo"]) $(way).title = board[way] ? `${way}: ${board[way].words}` : "";
  $("undo").disabled = !board.undo;
  $("redo").hidden = !board.redo;
}

onChange(() => {
  const board = state.view?.board;
  $("bar").hidden = !board;
  if (!board) return;
  const some = chosen();
  $("bar").dataset.kind = board.kind;
  $("digits").className = some.length ? "" : "idle";
  $("give").textContent = isForAll() ? `Label all ${state.view.tiles.size}` : "Label";
  $("label").placeholder = state.selected.size ? `Class for ${some.length}` : "Class…";
  paintClasses(board);
  paintSteps(board, some);
  for (const [key, tile] of state.view.tiles) {
    tile.querySelector(".frame").ariaPressed = state.selected.has(key);
    tile.classList.toggle("seen", state.seen.has(key));
    tile.classList.toggle("saving", state.saving.has(key));
  }
});

onPress("[data-select]", (button) => toggle(button.closest(".tile")));
onPress("[data-select-all]", (button) => selectAll(button.closest(".group")));
onPress("[data-digit], [data-class]", (button) => label(button.value));
onPress("#confirm", confirm);
onPress("#remove", () => label(null));
onPress("#undo, #redo", (button) => turn(button.id));
