// The field for a class's name, whose first letter may also be a command's key.
import { $, on } from "./dom.js";
import { label } from "./labelling.js";
import { state } from "./state.js";

const field = $("label");
/** What gave the field the keyboard: "cell", the key "l", or a person's own choice. */
let opener = null;

export function startTyping(by = null) {
  field.focus();
  field.select();
  opener = by;
}

/** Whether nobody has asked for the field or typed in it yet, so that a digit is still a key. */
export const isOnlyOffered = () => opener === "cell" && !field.value;

/** L only opens the field, unless it is what makes the name of a class, as with "light". */
function typedName() {
  const isClass = (name) => state.view?.board?.classes.some((one) => one.toLowerCase() === name.toLowerCase());
  return opener === "l" && !isClass(field.value) && isClass(`l${field.value}`) ? `l${field.value}` : field.value;
}

on("pointerdown", "#label", () => (opener = null));
on("click", "#give", (button, event) => event.detail > 1 && event.preventDefault());
on("submit", "#typed", (form, event) => {
  event.preventDefault();
  if (!label(typedName())) return field.select();
  form.reset();
  field.blur();
});

// At once, so that the first letters are not taken for commands. A phone's keyboard would hide the cell.
on("click", "[data-types]", () => {
  $("typed").reset();
  if (matchMedia("(pointer: fine)").matches) startTyping("cell");
});
