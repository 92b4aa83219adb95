// Notices, the busy sign, and what the server is doing. All of them stay on the screen.
import { $, on } from "./dom.js";
import { refresh } from "./labelling.js";
import { call } from "./server.js";
import { change, complain, onChange, state } from "./state.js";
import { here, show } from "./views.js";

const POLL_MS = 700;

export async function poll() {
  const status = await call("/status").catch((error) => ({ ...state.status, silence: error.status ?? "none" }));
  const hasLearned = state.status.isLearning && !status.isLearning;
  change({ status });
  // The classes count a label only once it is learned.
  if (hasLearned && here().split("?")[0] === "reference") show(here(), true).catch((error) => complain(error.message));
  if (!status.silence) refresh(status.revision);
  setTimeout(poll, POLL_MS);
}

function statusWords({ silence, isLearning, problem, revision }) {
  if (silence === 401) return "The server has restarted. Open the address that it printed.";
  if (silence) return "The server does not answer.";
  if (problem) return `Your labels are saved, but not learned yet. ${problem}`;
  if (isLearning) return "Saved. Learning…";
  return revision ? "Saved and learned" : "";
}

onChange(() => {
  const { notice, status, jobs } = state;
  $("notice").hidden = !notice;
  $("notice").className = notice?.isError ? "error" : "";
  if ($("notice").textContent !== notice?.words) $("notice").textContent = notice?.words ?? "";
  if ($("status").textContent !== statusWords(status)) $("status").textContent = statusWords(status);
  $("status").className = status.silence || status.problem ? "error" : "";

  const job = jobs.at(-1);
  const grading = status.grading && ["Grading", ...status.grading.slice(1)];
  const [words, done, total] = job?.progress ?? grading ?? [job?.words];
  const [text, bar] = $("busy").children;
  $("busy").hidden = !words;
  text.textContent = total ? `${words}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : `${words}…`;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
});

addEventListener("focus", () => state.status.silence || refresh());
on("click", "#notice", () => change({ notice: null }));
