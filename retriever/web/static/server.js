const SILENT = "The server does not answer. Is 'retriever serve' running?";

/** GET, or with a body POST. Gives the answer, or throws an error that a person can read. */
export async function call(url, body) {
  const isJson = body?.constructor === Object;
  const response = await fetch(url, {
    method: body === undefined ? "GET" : "POST",
    headers: isJson ? { "Content-Type": "application/json" } : {},
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => Promise.reject(new Error(SILENT)));
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const words = typeof answer?.detail === "string" ? answer.detail : `That failed (${response.status}).`;
  throw Object.assign(new Error(words), { status: response.status });
}

/** A `call` whose answer is dropped, as undefined, if it has been called again meanwhile. */
export function latestOnly() {
  let latest;
  return async (url, body) => {
    const asked = (latest = url && call(url, body));
    await asked?.catch(() => {});
    return asked === latest ? asked : undefined;
  };
}

export function withParameters(address, parameters) {
  return `${address}${address.includes("?") ? "&" : "?"}${new URLSearchParams(parameters)}`;
}
