import "./bar.js";
import "./forms.js";
import "./keys.js";
import "./pictures.js";
import { $ } from "./dom.js";
import { findLike } from "./find.js";
import { dropped, pick } from "./picking.js";
import { poll } from "./status.js";
import { go, open, tab } from "./views.js";

/** Photos are for a lot on the Lots tab, or when there are several. One alone is to be found. */
async function take(files) {
  if (!files.length) return;
  if (tab() !== "lots" && files.length === 1) {
    if (tab() !== "find") go("find");
    return findLike(files[0]);
  }
  if (!$("picked")) await go("lots/new");
  pick(files);
}

document.addEventListener("paste", (event) => take(event.clipboardData.files));
document.addEventListener("dragstart", (event) => event.preventDefault());
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", async (event) => {
  event.preventDefault();
  take(await dropped(event.dataTransfer));
});

// The token is in a cookie by now, and should not show in a screenshot.
history.replaceState(null, "", `/${location.hash}`);
open();
poll();
