// Calls the node's REST API. Paths are relative, so the console also works under a proxy's prefix.

const readTimeoutMs = 10_000;
// A replay of many deliveries takes its time.
const writeTimeoutMs = 300_000;

/** An error that the node answered with, or with the code "away", the lack of an answer. */
export class ApiError extends Error {
  constructor({ code, detail, field, status }) {
    super(detail);
    this.code = code;
    this.field = field;
    this.status = status;
  }
}

/** Fires "unauthorized" when the node does not accept the viewer's login. */
export const apiEvents = new EventTarget();

/** Tags a template, and percent-encodes each value in it. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Adds the parameters that have a value. */
export function withQuery(base, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${base}?${new URLSearchParams(given)}` : base;
}

async function exchange(method, url, options) {
  const reads = method === "GET";
  const signal = AbortSignal.timeout(reads ? readTimeoutMs : writeTimeoutMs);
  try {
    const response = await fetch(url, { method, signal, ...options });
    return { response, bytes: new Uint8Array(await response.arrayBuffer()) };
  } catch {
    const doubt = reads ? "" : " It may or may not have taken this request.";
    throw new ApiError({ code: "away", detail: `The node does not answer.${doubt}` });
  }
}

const parse = (bytes) => (bytes.length ? JSON.parse(new TextDecoder().decode(bytes)) : null);

async function accepted(method, url, options) {
  const { response, bytes } = await exchange(method, url, options);
  if (response.ok) return { response, bytes };
  if (response.status === 401) apiEvents.dispatchEvent(new Event("unauthorized"));
  if (response.headers.get("Content-Type")?.startsWith("application/problem+json")) throw new ApiError(parse(bytes));
  throw new ApiError({
    code: "away",
    detail: `The node does not answer. A proxy in front of it says ${response.status}.`,
  });
}

/** Makes a request, and returns the answer's bytes or throws an ApiError. */
export const request = async (method, url, options) => (await accepted(method, url, options)).bytes;

/**
 * Reads a row of the configuration.
 * @returns {Promise<{entry: object, etag: ?string}>}
 */
export async function getRow(url) {
  const { response, bytes } = await accepted("GET", url);
  return { entry: parse(bytes), etag: response.headers.get("ETag") };
}

export const get = async (url, parameters) => parse(await request("GET", withQuery(url, parameters)));

export async function write(method, url, body, headers = {}) {
  const options = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } };
  return parse(await request(method, url, options));
}

export const post = (url, body) => write("POST", url, body);

/** Turns the failure with this code into null, as in get(url).catch(nullIf("not_found")). */
export const nullIf = (code) => (error) => {
  if (error.code !== code) throw error;
  return null;
};
