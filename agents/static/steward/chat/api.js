// Requests to the server. A failure is an Error with a message for people and an HTTP `status` (0: no reply).

import { recall, remember } from "./memory.js";
import { config, element, fill, language, words } from "./page.js";

let csrf = config.csrf;
let unanswered = {};

export function address(path) {
  return config.root + path;
}

export async function status() {
  const reply = await request("GET", "chat/status/");
  csrf = reply.csrf;
  return reply;
}

/** A visitor gets a token with their first message or file. Until then the server knows nothing of them. */
export function isUnknown() {
  return config.visitor && !recall("token");
}

let admission;

async function admit() {
  admission ??= attempt("POST", "api/v1/visitors/", { agent: config.agents[0].name });
  remember("token", (await admission.finally(() => (admission = null))).token);
}

export async function request(method, path, body, headers = {}) {
  if (isUnknown() && method === "GET") throw failure(404, words.gone);
  if (isUnknown()) await admit();
  try {
    return await attempt(method, path, body, headers);
  } catch (error) {
    if (error.code !== "csrf_failed") throw error;
    await status();
    return attempt(method, path, body, headers);
  }
}

/** The CSRF token of whoever is logged in now, even if this page was made for someone else. */
export async function currentToken() {
  return (await attempt("GET", "chat/status/", null, { "X-Steward-User": "" })).csrf;
}

export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** Sending again with the same key, or without one after a lost reply, finds the run of the first try. */
export async function startRun({ conversation, replace, ...message }, key) {
  const joins = conversation && replace === undefined; // then it may wait for its turn
  const path = joins ? `api/v1/conversations/${conversation}/messages/` : "api/v1/runs/";
  const body = joins ? message : { ...message, conversation, replace };
  const text = JSON.stringify([path, body]);
  if (unanswered.text !== text) unanswered = { text, key: newKey() };
  const run = await request("POST", path, body, { "Idempotency-Key": key ?? unanswered.key });
  unanswered = {};
  return run;
}

/** Server-sent events, until `close()` or `ended()`. An EventSource could not send a visitor's token. */
export function listen(path, handlers, ended) {
  const stop = new AbortController();
  const read = async () => {
    const reply = await fetch(address(path), { headers: credentials(), signal: stop.signal });
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; reply.ok && !(chunk = await reader.read()).done; ) {
      const frames = (rest + chunk.value).split("\n\n");
      rest = frames.pop();
      for (const frame of frames) {
        const [, type, data] = frame.match(/^event: ([^\n]*)\ndata: ([^\n]*)$/) ?? [];
        if (type && !stop.signal.aborted) handlers[type]?.(JSON.parse(data));
      }
    }
  };
  const end = () => stop.signal.aborted || ended();
  read().then(end, end);
  return { close: () => stop.abort() };
}

/** A link to a file of the user's. A visitor's is fetched by script, since only that can send their token. */
export function linkTo(link, path, name) {
  link.href = address(path);
  if (!config.visitor) return;
  link.onclick = async (event) => {
    event.preventDefault();
    const reply = await fetch(link.href, { headers: credentials() });
    if (!reply.ok) return;
    const href = URL.createObjectURL(new Blob([await reply.blob()], { type: "application/octet-stream" }));
    element("a", "", { href, download: name }).click();
  };
}

function credentials() {
  const own = { "X-Steward-Chat": "1", "X-Steward-Language": language ?? "" };
  if (!config.visitor) return { ...own, "X-CSRFToken": csrf, "X-Steward-User": encodeURIComponent(config.user) };
  return isUnknown() ? own : { ...own, Authorization: `Bearer ${recall("token")}` };
}

async function attempt(method, path, body, extraHeaders) {
  const headers = { ...credentials(), ...extraHeaders };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const reply = await fetch(address(path), { method, headers, body }).catch(() => {
    throw failure(0, words.offline);
  });
  if (reply.redirected) throw failure(401, words.signedOut);
  if (reply.status === 204) return null;
  const data = await reply.json().catch(() => null);
  if (data?.error?.code === "user_changed") throw failure(401, words.userChanged);
  if (data?.error?.code === "invalid_token") {
    // It has ended, or its holder has logged in in another tab. The new page knows which.
    remember("token", null);
    location.reload();
  }
  if (reply.status === 401) throw failure(401, words.signedOut);
  if (reply.ok && data) return data;
  if (reply.ok) throw failure(0, words.offline);
  const fromProxy = reply.status === 413 ? words.tooLarge : fill(words.failed, reply.status);
  throw failure(reply.status, data?.error?.message ?? fromProxy, data?.error?.code);
}

function failure(status, message, code) {
  return Object.assign(new Error(message), { status, code });
}
