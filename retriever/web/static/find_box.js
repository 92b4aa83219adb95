// The box that a person drags on the Find tab's photo.
import { $, on } from "./dom.js";
import { search } from "./find.js";
import { change, onChange, state } from "./state.js";

// A smaller box, as a share of the photo's side, is a click.
const LEAST_BOX = 0.02;

on("click", "#clear-box", () => search({ box: null }));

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
    search({ box: boxTo(event) });
  };
});

onChange(() => {
  const box = state.find?.box;
  $("clear-box").hidden = !box;
  if (!$("box")) return;
  $("box").hidden = !box;
  const [left, top, width, height] = (box ?? []).map((share) => `${100 * share}%`);
  Object.assign($("box").style, { left, top, width, height });
});
