// Forms name where they go: `data-post` a route, and `data-go` a view.
import { on } from "./dom.js";
import { sendPicked } from "./picking.js";
import { call, withParameters } from "./server.js";
import { busy, change, say, state } from "./state.js";
import { go, open } from "./views.js";

function fieldsOf(form) {
  const data = new FormData(form);
  const read = (name) => (name.endsWith("[]") ? [name.slice(0, -2), data.getAll(name)] : [name, data.get(name)]);
  return Object.fromEntries([...data.keys()].map(read));
}

/** The server may `ask` before it does something that cannot be undone. */
async function post(url, fields) {
  const answer = await call(url, fields);
  if (!answer.ask) return answer;
  return window.confirm(answer.ask) ? call(url, { ...fields, sure: true }) : null;
}

/** More photos or another scale need a grading, also if Save or Enter was pressed. */
function submitterOf(form, { submitter }) {
  const again = form.querySelector("#again");
  const isChanged = (input) => (input.type === "checkbox" ? input.checked !== input.defaultChecked : input.value !== input.defaultValue);
  return again && (state.picked?.files.length || [...again.parentElement.querySelectorAll("input")].some(isChanged)) ? again : submitter;
}

on("submit", "form[data-post]", async (form, event) => {
  event.preventDefault();
  if (form.inert) return;
  const { post: url, busy: words = "Saving" } = { ...form.dataset, ...submitterOf(form, event)?.dataset };
  const [fields, { visit }] = [fieldsOf(form), state];
  const takesPhotos = form.id === "lot-form" && state.picked?.files.length;
  form.inert = true;
  change({ notice: null });
  await busy(words, async (job) => {
    if (takesPhotos) fields.batch = await sendPicked(fields.batch, job);
    const answer = await post(url, fields);
    if (!answer) return;
    if (visit === state.visit) answer.go ? go(answer.go) : open();
    say(answer.words);
  });
  form.inert = false;
});

on("submit", "form[data-go]", (form, event) => {
  event.preventDefault();
  go(withParameters(form.dataset.go, fieldsOf(form)));
});

on("click", "#add-limit", ({ form }) => {
  const blank = form.querySelector("template");
  blank.before(blank.content.cloneNode(true));
});

on("click", "[data-print]", (link, event) => {
  event.preventDefault();
  const page = event.detail < 2 && window.open(link.href);
  if (page) page.addEventListener("load", () => page.print());
});
