import "./bar.js";
import "./copies.js";
import "./find_box.js";
import "./forms.js";
import "./keys.js";
import "./pictures.js";
import { $ } from "./dom.js";
import { addExamples, sideFor } from "./examples.js";
import { findLike } from "./find.js";
import { dropped, pick } from "./picking.js";
import { poll } from "./status.js";
import { go, here, open, tab } from "./views.js";

/** Photos that are no examples are for a lot on the Lots tab, or when there are several. One alone is to be found. */
async function take(files, target) {
  if (!files.length) return;
  const side = sideFor(target, files);
  if (side) return addExamples(side, files);
  if (tab() !== "lots" && files.length === 1) {
    if (here() !== "find") go("find");
    return findLike(files[0]);
  }
  if (!$("picked")) await go("lots/new");
  pick(files);
}

document.addEventListener("paste", (event) => take(event.clipboardData.files, event.target));
document.addEventListener("dragstart", (event) => event.preventDefault());
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", async (event) => {
  event.preventDefault();
  take(await dropped(event.dataTransfer), event.target);
});

// The token is in a cookie by now, and should not show in a screenshot.
history.replaceState(null, "", `/${location.hash || document.body.dataset.start}`);
open();
poll();
