// Calling the JSON API. Every URL is relative, so the page also works under a proxy's prefix.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A path with its query. A list repeats its parameter. */
export function url(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** A number would round a 64-bit id, so such an id stays as its digits. */
function exactly(_, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded ? (context?.source ?? value) : value;
}

export async function request(address) {
  try {
    return await fetch(address);
  } catch {
    throw new ApiError(0, "The server does not answer. Is “longtail serve” still running?");
  }
}

export async function get(path, parameters) {
  const response = await request(url(path, parameters));
  const text = await response.text();
  const isJson = response.headers.get("content-type") === "application/json";
  if (!response.ok) {
    throw new ApiError(response.status, isJson ? JSON.parse(text).detail : response.statusText);
  }
  return JSON.parse(text, exactly);
}
