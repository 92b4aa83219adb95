// The keyboard. A held key counts once, and a letter that is no command starts a class's name.
import { $, on } from "./dom.js";
import { confirm, label, turn } from "./labelling.js";
import { change, say, state } from "./state.js";
import { isOnlyOffered, startTyping } from "./typing.js";

const NEXT_LETTER_MS = 400;

const isLetter = ({ key, ctrlKey, metaKey }) => /^\p{L}$/u.test(key) && !ctrlKey && !metaKey;
const takesClasses = () => Boolean(state.view?.board) && state.view.board.kind !== "map";
const pressable = (key) => $("view").querySelector(`[data-press="${CSS.escape(key)}"]`);

// By its place, since some keyboards give digits only with Shift.
const digitButton = ({ key, code }) => $("digits").querySelector(`[data-digit="${CSS.escape(code.match(/^Digit(\d)$/)?.[1] ?? key)}"]`);

/** A U that is to undo, unless the next letter shows that it begins a name such as "unripe". */
let waiting = null;

function undoSoon(letter, undo) {
  waiting = { letter, undo, timer: setTimeout(endWait, NEXT_LETTER_MS) };
  say(letter === "u" ? "Undoing…" : "Redoing…");
}

function endWait(isName = false) {
  if (!waiting) return;
  const { letter, undo, timer } = waiting;
  waiting = null;
  clearTimeout(timer);
  if (!isName) return undo();
  change({ notice: null });
  startTyping();
  $("label").value = letter;
}

function command(event) {
  const { key, shiftKey, ctrlKey, metaKey } = event;
  const undo = () => turn(shiftKey ? "redo" : "undo");
  if (ctrlKey || metaKey) return key.toLowerCase() === "z" && undo;
  if (key === "Escape" && state.selected.size) return () => change({ selected: new Set() });
  if (pressable(key)) return () => pressable(key).click();
  if (!state.view?.board) return null;
  if (!takesClasses()) return key.toLowerCase() === "u" && undo;
  const button = digitButton(event);
  if (button) return () => label(button.value);
  return {
    // A class that was typed before its pictures were clicked is still waiting for them.
    Enter: $("label").value ? () => $("typed").requestSubmit() : confirm,
    Delete: () => label(null),
    // Clicked pictures are waiting for their class.
    u: state.selected.size ? null : () => undoSoon(key, undo),
    l: () => startTyping("l"),
  }[key.length === 1 ? key.toLowerCase() : key];
}

document.addEventListener("keydown", (event) => {
  const { key } = event;
  if (event.altKey || event.isComposing || key === "Shift" || document.querySelector("dialog[open]")) return;
  endWait(isLetter(event) && key.toLowerCase() !== "u");
  if (isOnlyOffered() && takesClasses() && digitButton(event)) $("label").blur();
  const target = document.activeElement;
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
  } else if (isLetter(event) && takesClasses()) {
    startTyping();
  }
});

document.addEventListener("pointerdown", () => endWait());

// After a click, Enter is to confirm, and not to press that button again.
on("click", "a, button", (element, event) => event.detail && element.blur());
