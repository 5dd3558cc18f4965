// Requests to the observatory.

export const token = new URLSearchParams(location.search).get("token") || "";

const patience = 30000;

/** Its message is a sentence for the user. Its status is zero if no answer came. */
export class RequestError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/**
 * Gives the answer's text, or throws a `RequestError`.
 * @param {string} path @param {Record<string, string>} parameters
 */
export async function ask(path, parameters, method = "GET") {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), patience);
  let response, text;
  try {
    response = await fetch(`${path}?${new URLSearchParams(parameters)}`,
      { method, headers: { Authorization: `Bearer ${token}` }, signal: timeout.signal });
    text = await response.text();
  } catch {
    throw new RequestError(timeout.signal.aborted
      ? "The program does not answer. It may be suspended."
      : "The program can't be reached. It may have exited.");
  } finally {
    clearTimeout(timer);
  }

  if (!response.ok) {
    throw new RequestError(`The program refuses: ${text.trim() || response.statusText}.`,
      response.status);
  }
  return text;
}
