// The Find tab's view of copies, and the lists of folders that it shares with the search.
import { $, counted, fill, make, on, onPress } from "./dom.js";
import { call, latestOnly, withParameters } from "./server.js";
import { busy, change, complain, onChange, say, state } from "./state.js";
import { here, tab } from "./views.js";

const ask = latestOnly();
const isOpen = () => here() === "find/copies";
let visit;

function look() {
  const prefer = $("prefer").value ? { prefer: $("prefer").value } : {};
  change({ copies: null });
  return busy("Comparing", async () => {
    const answer = await ask(withParameters("/find/copies", { ...prefer, near: $("near").checked })).catch((error) => {
      $("copies").replaceChildren();
      throw error;
    });
    if (!answer) return;
    fill($("copies"), answer.html);
    change({ copies: { prefer, spare: answer.spare, pages: answer.pages } });
    showPage();
  });
}

function showPage() {
  fill($("groups"), state.copies.pages[$("groups-shown").selectedIndex] ?? "");
}

async function move(url, body, where) {
  change({ copies: null, notice: null });
  await busy("Moving", async () => {
    const { files, skipped, notes } = await call(url, body);
    const stayed = [...skipped.map(({ path, cause }) => `Did not move ${path}: ${cause}.`), ...notes];
    $("stayed").replaceChildren(...stayed.map((words) => make("p", { className: "note" }, words)));
    say(`Moved ${counted(Object.keys(files).length, "file")} ${where}.`);
  });
  look();
}

async function listFolders() {
  const folders = await call("/find/folders");
  for (const list of document.querySelectorAll("select.folders")) {
    const { value } = list;
    list.replaceChildren(list.options[0], ...folders.map(([path, name]) => new Option(name, path, false, path === value)));
  }
}

on("change", "#prefer, #near", look);
on("change", "#groups-shown", showPage);
onPress("#next-groups", () => {
  $("groups-shown").selectedIndex += 1;
  showPage();
  $("groups-shown").scrollIntoView();
});
onPress("#move-aside", ({ dataset }) => {
  const { prefer, spare } = state.copies;
  if (confirm(dataset.ask)) move(withParameters("/api/duplicates/move", prefer), { only: spare }, "aside");
});
onPress("#move-back", () => move("/api/duplicates/move-back", {}, "back"));

onChange(() => {
  $("searching").hidden = isOpen();
  $("copying").hidden = !isOpen();
  $("copies").ariaBusy = $("copies").inert = !state.copies;
  if (visit === state.visit) return;
  visit = state.visit;
  if (tab() === "find") listFolders().catch((error) => complain(error.message));
  if (!isOpen()) return;
  $("stayed").replaceChildren();
  look();
});
