// What a search is to be like and not like: matches that were clicked, and photos that were dropped.
import { $, make, on, onPress } from "./dom.js";
import { isLibrary, search } from "./find.js";
import { call, withParameters } from "./server.js";
import { busy, complain, onChange, state } from "./state.js";

const MOST_DROPPED = 20;
const TITLES = { like: "Like", unlike: "Not like" };
const examples = () => state.find?.examples ?? [];
let drawn;

/** The side that photos dropped on `target` are examples for, if they are any. */
export function sideFor(target, files) {
  const areSeveral = files.length > 1 && isLibrary() && $("searching").checkVisibility();
  return target.closest?.("[data-side]")?.dataset.side ?? (areSeveral ? "like" : null);
}

export function addExamples(side, files) {
  if (files.length > MOST_DROPPED) return complain(`Give at most ${MOST_DROPPED} examples at a time.`);
  busy("Reading", async () => {
    const read = async (file) => ({ side, file, name: file.name, ...(await call(withParameters("/find/preview", { name: file.name }), file)) });
    const outcomes = await Promise.allSettled([...files].map(read));
    const added = outcomes.flatMap(({ value }) => value ?? []);
    if (added.length) search({ examples: [...examples(), ...added] });
    for (const { reason } of outcomes) if (reason) throw reason;
  });
}

on("change", "[data-side] input", (input) => {
  addExamples(input.parentElement.dataset.side, [...input.files]);
  input.value = "";
});

onPress(".steer button", ({ value: side, parentElement }) => {
  const { id, name } = parentElement.dataset;
  search({ examples: [...examples().filter((one) => one.id !== id), { side, id, name, source: `/references/${id}` }] });
  $("find-options").scrollIntoView({ block: "nearest" }); // The best matches are at the top.
});

function chip(one) {
  const title = `${TITLES[one.side]} ${one.name}`;
  const onclick = () => search({ examples: examples().filter((other) => other !== one) });
  const picture = make("img", { src: one.source, alt: one.name });
  return make("button", { className: `button example ${one.side}`, title, ariaLabel: `Remove: ${title}`, onclick }, picture, `${TITLES[one.side]} ✕`);
}

function photoChip({ name }) {
  const onclick = () => search({ file: null, box: null });
  return make("button", { className: "button example like", ariaLabel: `Remove: ${name}`, onclick }, "Your photo ✕");
}

onChange(() => {
  const { file, words } = state.find ?? {};
  const shown = [(words || examples().length) && file, ...examples()];
  if (drawn?.length === shown.length && shown.every((one, n) => one === drawn[n])) return;
  drawn = shown;
  $("examples").replaceChildren(...(shown[0] ? [photoChip(file)] : []), ...examples().map(chip));
});
