// From visitor to user.

import { request } from "./api.js";
import { remember, visitorsThings } from "./memory.js";
import { config } from "./page.js";

/** Someone who has just logged in keeps the conversations and the drafts that they had as a visitor. */
export async function adoptVisitor() {
  const [{ token, ...things }, forget] = visitorsThings();
  if (config.visitor || !token) return;
  try {
    const { conversations } = await request("POST", "api/v1/visitors/adopt/", { token });
    if (conversations) for (const [key, value] of Object.entries(things)) remember(key, value);
    forget();
  } catch {
    // The token stays, and the next page tries again.
  }
}
