// What the browser remembers for this user: drafts, the last agent, the bubble's conversation.

import { config } from "./page.js";

const prefix = `steward:${config.root}:${config.user}:`;
const unsaved = new Map(); // where storage is blocked or full

export function recall(key) {
  try {
    return unsaved.has(key) ? unsaved.get(key) : JSON.parse(localStorage.getItem(prefix + key));
  } catch {
    return null;
  }
}

/** Null forgets. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(prefix + key);
    else localStorage.setItem(prefix + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

/** Calls `changed(key, value)` when another tab has remembered or forgotten something. */
export function onOtherTab(changed) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(prefix)) changed(key.slice(prefix.length), JSON.parse(newValue));
  });
}

export function forgetAll() {
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(prefix)) localStorage.removeItem(key);
  }
}
