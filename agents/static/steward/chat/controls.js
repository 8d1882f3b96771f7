// The page's own switches and keys: theme, logging out, Escape, and arrows within a menu.

import { closeDrawer, drawerIsOpen } from "./drawer.js";
import { forgetAll } from "./memory.js";
import { config, ui } from "./page.js";

function closeBubble() {
  parent.postMessage("steward:close", location.origin);
}

ui.closeBubble?.addEventListener("click", closeBubble);
ui.logOut?.addEventListener("submit", forgetAll); // the next person at this computer finds no drafts

ui.theme?.addEventListener("click", () => {
  const { style } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (style.colorScheme || system) === "dark" ? "light" : "dark";
  style.colorScheme = wanted === system ? "" : wanted;
  localStorage.setItem("steward:theme", style.colorScheme);
});

addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const items = [...(event.target.closest?.(".menu")?.children ?? [])];
  if (step && items.length) {
    event.preventDefault();
    items.at((items.indexOf(event.target) + step) % items.length).focus();
  }
  if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
  if (document.querySelector("dialog[open], :popover-open")) return;
  if (drawerIsOpen()) closeDrawer();
  else if (config.framed) closeBubble();
});
