// Requests to the server. A failure is an Error with a message for people and an HTTP `status` (0: no reply).

import { config, fill, words } from "./page.js";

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

export async function request(method, path, body, headers = {}) {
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
export async function startRun(body, key) {
  const text = JSON.stringify(body);
  if (unanswered.text !== text) unanswered = { text, key: newKey() };
  const run = await request("POST", "api/v1/runs/", body, { "Idempotency-Key": key ?? unanswered.key });
  unanswered = {};
  return run;
}

async function attempt(method, path, body, extraHeaders) {
  const user = encodeURIComponent(config.user);
  const headers = { "X-CSRFToken": csrf, "X-Steward-Chat": "1", "X-Steward-User": user, ...extraHeaders };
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
  if (reply.status === 401) throw failure(401, words.signedOut);
  if (reply.ok && data) return data;
  if (reply.ok) throw failure(0, words.offline);
  const fromProxy = reply.status === 413 ? words.tooLarge : fill(words.failed, reply.status);
  throw failure(reply.status, data?.error?.message ?? fromProxy, data?.error?.code);
}

function failure(status, message, code) {
  return Object.assign(new Error(message), { status, code });
}
