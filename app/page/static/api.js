// The HTTP API. The key is kept for this tab, or on this device if the user asks.

const KEY = "spansense-key";

export const storedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
export const keepKey = (key, forGood) => (forGood ? localStorage : sessionStorage).setItem(KEY, key);

export function signOut() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  location.reload();
}

/** @param {{query?: object, body?: any, headers?: object, signal?: AbortSignal, key?: string}} options */
export async function request(method, path, options = {}) {
  const { query = {}, body, headers, signal, key } = options;
  const isJson = body !== undefined && !(body instanceof FormData);
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const response = await fetch(`v1${path}?${new URLSearchParams(given)}`, {
    method,
    signal,
    body: isJson ? JSON.stringify(body) : body,
    headers: {
      Authorization: `Bearer ${key ?? storedKey()}`,
      ...(isJson && { "Content-Type": "application/json" }),
      ...headers,
    },
  }).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && !key) signOut();
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.detail ?? `The service answered ${response.status}.`), problem);
}

export const get = async (path, query) => (await request("GET", path, { query })).json();
/** A page of a list that is newest first, and whether there are older entries. */
export async function page(path, query) {
  const response = await request("GET", path, { query });
  return { entries: await response.json(), hasOlder: response.headers.has("Link") };
}

export const post = async (path, body) => (await request("POST", path, { body })).json();
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const whole = (rest + part.value).split("\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
}

/** Server-sent events until `signal`, by fetch, because EventSource cannot send a key. */
export async function listen(path, signal, handle) {
  const headers = {}, tell = (detail) => dispatchEvent(new CustomEvent("connected", { detail }));
  while (!signal.aborted) {
    try {
      const response = await request("GET", path, { headers, signal });
      let event;
      tell(true);
      for await (const line of lines(response)) {
        const [, name, value] = line.match(/^(\w+): (.*)/s) ?? [];
        if (name === "id") headers["Last-Event-ID"] = value;
        if (name === "event") event = value;
        if (name === "data") handle(event, JSON.parse(value));
      }
    } catch {
      if (!signal.aborted) tell(false);
      await pause(2000);
    }
  }
}

export function every(ms, signal, work) {
  const timer = setInterval(work, ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}
