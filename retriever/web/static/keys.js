// The keyboard. A held key counts once, and a letter that is no command starts a class's name.
import { $, on } from "./dom.js";
import { confirm, label, turn } from "./labelling.js";
import { change, state } from "./state.js";

const takesClasses = () => Boolean(state.view?.board) && state.view.board.kind !== "map";
const pressable = (key) => $("view").querySelector(`[data-press="${CSS.escape(key)}"]`);

function startTyping() {
  $("label").focus();
  $("label").select();
}

function command({ key, code, shiftKey, ctrlKey, metaKey }) {
  const undo = () => turn(shiftKey ? "redo" : "undo");
  if (ctrlKey || metaKey) return key.toLowerCase() === "z" && undo;
  if (key === "Escape" && state.selected.size) return () => change({ selected: new Set() });
  if (pressable(key)) return () => pressable(key).click();
  if (!state.view?.board) return null;
  if (!takesClasses()) return key.toLowerCase() === "u" && undo;
  // By its place, since some keyboards give digits only with Shift.
  const digit = code.match(/^Digit(\d)$/)?.[1] ?? key;
  const button = [...$("digits").children].find(({ dataset }) => dataset.digit === digit);
  if (button) return () => label(button.value);
  return {
    // A class that was typed before its pictures were clicked is still waiting for them.
    Enter: $("label").value ? () => $("typed").requestSubmit() : confirm,
    Delete: () => label(null),
    u: undo,
    l: startTyping,
  }[key.length === 1 ? key.toLowerCase() : key];
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox])")) {
    if (key === "Enter" && event.repeat) event.preventDefault();
    if (key !== "Escape") return;
    target.blur();
    if (target !== $("label")) return;
    if (target.value) return target.form.reset();
  }
  const isOwnEnter = key === "Enter" && target.matches("a, button:not([data-select])");
  if (isOwnEnter) return event.repeat && event.preventDefault();
  const action = command(event);
  if (action) {
    event.preventDefault();
    if (!event.repeat || key.startsWith("Arrow")) action();
  } else if (/^\p{L}$/u.test(key) && !event.ctrlKey && !event.metaKey && takesClasses()) {
    startTyping();
  }
});

// After a click, Enter is to confirm, and not to press that button again.
on("click", "a, button", (element, event) => event.detail && element.blur());
