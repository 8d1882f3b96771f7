// What the browser remembers for this user: drafts, the last agent, the bubble's conversation, a visitor's token.

import { config } from "./page.js";

const prefix = `steward:${config.root}:${config.user}:`;
// A browser may deny storage to another site's frame. The page around it then keeps a visitor's things, and
// hands them back as the frame's name.
const hasKeeper = config.framed && config.visitor && parent !== window;
const unsaved = new Map(hasKeeper && window.name ? JSON.parse(window.name) : []); // where storage is blocked or full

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
    if (!unsaved.delete(key)) return;
  } catch {
    if (value === null) unsaved.delete(key);
    else unsaved.set(key, value);
  }
  if (!hasKeeper) return;
  window.name = JSON.stringify([...unsaved]);
  parent.postMessage({ keep: window.name }, "*"); // only a listed origin can be the parent
}

/** Calls `changed(key, value)` when another tab has remembered or forgotten something. */
export function onOtherTab(changed) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(prefix)) changed(key.slice(prefix.length), JSON.parse(newValue));
  });
}

/** What the visitor at this browser had, by key, without the prefix. */
export function visitorsThings() {
  const theirs = `steward:${config.root}::`;
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(theirs));
    const things = Object.fromEntries(keys.map((key) => [key.slice(theirs.length), JSON.parse(localStorage[key])]));
    return [things, () => keys.forEach((key) => localStorage.removeItem(key))];
  } catch {
    return [{}, () => {}];
  }
}

export function forgetAll() {
  try {
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(prefix)) localStorage.removeItem(key);
    }
  } catch {
    // The browser allows no storage, so nothing was stored.
  }
}
