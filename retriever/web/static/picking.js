// The photos for a lot: picked or dropped, and then sent one by one.
import { $, counted, on } from "./dom.js";
import { call, withParameters } from "./server.js";
import { change, onChange, state } from "./state.js";

const AT_ONCE = 4;

/** All files of a drop, also those within folders. */
export function dropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.some((entry) => entry.isDirectory) ? filesOf(entries) : [...files];
}

async function filesOf(entries) {
  const files = [];
  for (const entry of entries) {
    if (entry.isFile) files.push(await new Promise((...ends) => entry.file(...ends)));
    if (!entry.isDirectory || entry.name.startsWith(".")) continue;
    const reader = entry.createReader();
    const read = () => new Promise((...ends) => reader.readEntries(...ends));
    for (let some = await read(); some.length; some = await read()) files.push(...(await filesOf(some)));
  }
  return files;
}

/** Hidden files are the system's own. Any others that are no photos are named, and not sent. */
export function pick(given) {
  const endings = $("photos").accept.split(",");
  const { files = [], others = [], sent = new Set(), batch } = state.picked ?? {};
  for (const file of [...given].filter(({ name }) => !name.startsWith("._") && name !== ".DS_Store")) {
    (endings.some((ending) => file.name.toLowerCase().endsWith(ending)) ? files : others).push(file);
  }
  change({ picked: { files, others, sent, batch } });
}

/** Into the lot's `batch`, or a new one, which it returns. After a failure it goes on from there. */
export async function sendPicked(batch, job) {
  const { picked } = state;
  const today = new Date().toLocaleDateString("sv"); // Swedish dates are YYYY-MM-DD.
  picked.batch ??= batch || `${today}-${crypto.randomUUID().slice(0, 8)}`;
  const waiting = picked.files.filter((file) => !picked.sent.has(file));
  const send = async () => {
    for (let file = waiting.shift(); file; file = waiting.shift()) {
      await call(withParameters(`/uploads/${picked.batch}`, { name: file.name }), file).catch((error) => {
        waiting.length = 0;
        throw new Error(`${file.name}: ${error.message}`);
      });
      job.progress = ["Copying the photos", picked.sent.add(file).size, picked.files.length];
      change();
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, send));
  job.progress = null;
  return picked.batch;
}

on("change", "#lot-form [type=file]", (input) => {
  const name = input.form.elements.name;
  name.value ||= input.files[0]?.webkitRelativePath.split("/")[0] ?? "";
  pick(input.files);
  input.value = "";
});
on("click", "#unpick", () => change({ picked: null }));

onChange(() => {
  if (!$("picked")) return;
  const { picked } = state;
  $("picked").textContent = picked ? `${counted(picked.files.length, "photo")} picked` : $("picked").dataset.none;
  const others = picked?.others.map(({ name }) => name) ?? [];
  $("others").textContent = others.length ? `Passed over ${counted(others.length, "other file")}, such as ${others[0]}` : "";
  $("unpick").hidden = !picked;
});
