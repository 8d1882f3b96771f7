// Whether the bubble that this page is in is closed, and what its button should show meanwhile.

import { recall, remember } from "./memory.js";
import { config } from "./page.js";

export const bubble = { closed: config.framed && location.hash === "#closed" };

export function onOpened(opened) {
  addEventListener("message", ({ source, data }) => {
    if (!config.framed || source !== parent || typeof data?.closed !== "boolean") return;
    const was = bubble.closed;
    bubble.closed = data.closed;
    if (was && !bubble.closed) opened();
  });
}

/** Staff or an outcome may have added to the open conversation, or may still. */
export function tellHost({ turns = [], held, has_line } = {}) {
  if (!config.framed) return;
  const key = `seen:${config.agents[0].name}`;
  const latest = turns.findLast(({ kind }) => kind !== "question")?.id ?? null;
  if (!bubble.closed) remember(key, latest);
  const unread = latest !== null && latest !== recall(key);
  parent.postMessage({ news: { unread, expected: Boolean(unread || held || has_line) } }, "*");
}
