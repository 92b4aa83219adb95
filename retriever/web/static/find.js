// The Find tab's search: a photo, words, examples and filters, and their matches.
import { $, fill, on, onPress } from "./dom.js";
import { latestOnly, withParameters } from "./server.js";
import { busy, change, onChange, state } from "./state.js";

const NOTHING = { file: null, size: null, box: null, words: "", examples: [], isOriginal: false };
// A grader wants the few nearest, and someone who looks for a photo a screenful.
const [FEW, MANY, MOST] = [8, 24, 1000];
const ask = latestOnly();

export const isLibrary = () => $("find").classList.contains("library");
const isCombined = ({ words, examples }) => Boolean(words || examples.length);
const isAsked = (find) => Boolean(find.file) || isCombined(find);

/** A new photo is a new search, within the same folder and dates. */
export function findLike(file) {
  $("found").replaceChildren();
  $("words").value = "";
  search({ ...NOTHING, file });
}

/** Searches again with these changes, and with whatever the fields now say. */
export function search(changes = {}) {
  const words = $("words").value.trim();
  const find = { ...NOTHING, ...state.find, top: isLibrary() ? MANY : FEW, words, problem: null, ...changes };
  find.isOriginal &&= !isCombined(find);
  change({ find, notice: null });
  if (!isAsked(find)) {
    ask();
    return $("found").replaceChildren();
  }
  busy("Looking", async () => {
    try {
      const answer = await ask(withParameters("/find", parameters(find)), form(find));
      if (!answer) return;
      fill($("found"), answer.html);
      change({ find: { ...state.find, size: answer.size } });
    } catch (error) {
      $("answers")?.replaceChildren(); // They answer another question.
      change({ find: { ...state.find, problem: error.message } });
    }
  });
}

function parameters(find) {
  const { size, box, top, words, examples, isOriginal } = find;
  return [
    ["top", top],
    ["text", words],
    ["original", isOriginal],
    ["each_object", String($("find-each").checked && !isOriginal && !isCombined(find))],
    ["crop", box?.map((share, n) => Math.round(share * size[n % 2])).join()],
    ...["in", "after", "before"].map((name) => [name, $(`find-${name}`).value.trim()]),
    ...examples.map(({ side, id }) => [`${side}_id`, id]),
  ].filter(([, value]) => value);
}

/** The photo and the dropped examples, as a multipart form. */
function form({ file, examples }) {
  const data = new FormData();
  for (const one of [{ side: "image", file }, ...examples]) if (one.file) data.append(one.side, one.file);
  return data;
}

on("change", "#file", (input) => {
  if (input.files.length) findLike(input.files[0]);
  input.value = "";
});
on("submit", "#find-words, #find-filters", (_, event) => {
  event.preventDefault();
  if (matchMedia("(pointer: coarse)").matches) $("words").blur(); // The keyboard would hide the matches.
  search();
});
on("input", "#words", ({ value }) => !value && state.find?.words && search());
on("change", "#find-each, #find-in, #find-after, #find-before", () => search());
onPress("#find-original", () => search({ isOriginal: !state.find.isOriginal }));
onPress("#find-more", () => search({ top: Math.min(MOST, state.find.top + MANY) }));
onPress("#find-anew", () => {
  $("find-words").reset();
  $("find-filters").reset();
  search(NOTHING);
});

onChange(() => {
  const find = state.find ?? NOTHING;
  const isLone = find.file && !isCombined(find);
  $("find").classList.toggle("asked", isAsked(find));
  $("find").classList.toggle("plain", !isCombined(find) && !find.isOriginal);
  $("find-options").hidden = !isAsked(find);
  $("each-option").hidden = !isLone || find.isOriginal || "never" in $("each-option").dataset;
  $("find-original").hidden = !isLone;
  const other = find.isOriginal ? "Find photos like it" : "Find its original";
  if ($("find-original").textContent !== other) $("find-original").textContent = other;
  $("find-problem").hidden = !find.problem;
  // Written again, it would lose the selection of a person who is copying a command from it.
  if ($("find-problem").textContent !== (find.problem ?? "")) $("find-problem").textContent = find.problem;
  $("found").ariaBusy = state.jobs.length > 0;
});
