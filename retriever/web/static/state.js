// All that the page knows. Only `change` alters it, and the painters then show it.
// Labels are not here: they are in the index, and each view shows them as stored.

export const state = {
  /** What the server last sent: its `html`, `board` and `aside`, and its `tiles` by key. */
  view: null,
  /** Counts the addresses opened, so that a slow answer does not pull a person back. */
  visit: 0,
  /** Another view has been asked for, so the one on the screen takes no more labels. */
  isLeaving: false,
  /** Keys of tiles: those clicked, those really seen, and those whose label is on its way. */
  selected: new Set(),
  seen: new Set(),
  saving: new Set(),
  /** `{words, isError}` */
  notice: null,
  /** The jobs that a person is waiting for, each with its `words`, and maybe its `progress`. */
  jobs: [],
  /** The server's `revision`, `isLearning`, `problem` and `grading`; null if it does not answer. */
  status: {},
  /**
   * The Find tab's `file`, its `size` once known, and the `box` on it, in shares of that size; the `words`;
   * the `examples`, each with its `side` and a `file` or an `id`; `isOriginal`, `top`, and any `problem`.
   */
  find: null,
  /** The `pages` of groups, their `spare` paths, and the `prefer` that they were found with; null while they may change. */
  copies: null,
  /** For a lot's form: the `files`, the `others` that are no photos, their `batch`, and which have been `sent`. */
  picked: null,
};

const painters = [];

export function onChange(painter) {
  painters.push(painter);
}

export function change(changes = {}) {
  Object.assign(state, changes);
  for (const paint of painters) paint();
}

export const say = (words) => change({ notice: { words, isError: false } });
export const complain = (words) => change({ notice: { words, isError: true } });

/** Shows a busy sign while `work` runs, and its error if it fails. It gets the job to count on. */
export async function busy(words, work) {
  const job = { words };
  change({ jobs: [...state.jobs, job] });
  try {
    return await work(job);
  } catch (error) {
    complain(error.message);
  } finally {
    change({ jobs: state.jobs.filter((other) => other !== job) });
  }
}
