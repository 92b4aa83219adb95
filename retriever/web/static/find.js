// The Find tab: a photo, maybe a box on it, and its matches.
import { $, fill, on } from "./dom.js";
import { latestOnly, withParameters } from "./server.js";
import { busy, change, onChange, state } from "./state.js";

const MATCHES = 8;
// A smaller box, as a share of the photo's side, is a click.
const LEAST_BOX = 0.02;
const ask = latestOnly();

export function findLike(file) {
  $("found").replaceChildren();
  search({ file });
}

function search(find) {
  const { file, size, box } = find;
  const options = { name: file.name, top: MATCHES, each_object: $("find-each").checked };
  if (box) options.crop = box.map((share, n) => Math.round(share * size[n % 2])).join();
  change({ find, notice: null });
  busy("Looking", async () => {
    const answer = await ask(withParameters("/find", options), file);
    if (!answer) return;
    fill($("found"), answer.html);
    change({ find: { ...state.find, size: [answer.width, answer.height] } });
  });
}

on("change", "#file", (input) => {
  if (input.files.length) findLike(input.files[0]);
  input.value = "";
});
on("change", "#find-each", () => search(state.find));
on("click", "#clear-box", () => search({ ...state.find, box: null }));

on("pointerdown", "#stage", (stage, down) => {
  const frame = stage.getBoundingClientRect();
  const within = (share) => Math.min(1, Math.max(0, share));
  const at = (event) => [within((event.clientX - frame.x) / frame.width), within((event.clientY - frame.y) / frame.height)];
  const boxTo = (event) => {
    const [[x0, y0], [x1, y1]] = [at(down), at(event)];
    const box = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
    return Math.min(box[2], box[3]) > LEAST_BOX ? box : null;
  };
  stage.setPointerCapture(down.pointerId);
  stage.onpointermove = (event) => change({ find: { ...state.find, box: boxTo(event) } });
  stage.onpointerup = (event) => {
    stage.onpointermove = stage.onpointerup = null;
    search({ ...state.find, box: boxTo(event) });
  };
});

onChange(() => {
  const box = state.find?.box;
  $("find").classList.toggle("asked", Boolean(state.find));
  $("find-options").hidden = !state.find;
  $("clear-box").hidden = !box;
  $("found").ariaBusy = state.jobs.length > 0;
  if (!$("box")) return;
  $("box").hidden = !box;
  const [left, top, width, height] = (box ?? []).map((share) => `${100 * share}%`);
  Object.assign($("box").style, { left, top, width, height });
});
