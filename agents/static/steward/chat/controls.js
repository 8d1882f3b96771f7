// The page's own switches and keys: theme, logging out, Escape, and arrows within a menu.

import { currentToken } from "./api.js";
import { closeDrawer, drawerIsOpen } from "./drawer.js";
import { forgetAll } from "./memory.js";
import { complain } from "./notices.js";
import { config, leadToLogin, ui } from "./page.js";

function closeBubble() {
  parent.postMessage("steward:close", "*"); // the page may be another site's, and this tells it nothing
}

ui.closeBubble?.addEventListener("click", closeBubble);

if (ui.visitorLogIn) leadToLogin(ui.visitorLogIn);

ui.logOut?.addEventListener("submit", async (event) => {
  event.preventDefault();
  forgetAll(); // the next person at this computer finds no drafts
  try {
    // Any login since this page was opened has changed the token.
    ui.logOut.elements.csrfmiddlewaretoken.value = await currentToken();
    ui.logOut.submit();
  } catch (error) {
    if (error.status === 401) location.assign(config.loginUrl);
    else complain(error);
  }
});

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
