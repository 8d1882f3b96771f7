// Follows a growing answer, but only while the reader is at the bottom.

import { ui } from "./page.js";

const NEAR_PIXELS = 24;
const { scroller } = ui;
let following = true;
let lastTop = 0;

export function followLatest() {
  following = true;
  adjust();
}

/** Keep what the reader sees where it is, while `insert` adds messages above it. */
export function keepPlace(insert) {
  const fromBottom = scroller.scrollHeight - scroller.scrollTop;
  insert();
  scroller.scrollTop = scroller.scrollHeight - fromBottom;
}

function atBottom() {
  return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_PIXELS;
}

function adjust() {
  if (following && ui.welcome.hidden) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  ui.latest.hidden = atBottom() || !ui.welcome.hidden;
}

scroller.addEventListener("scroll", () => {
  // Text that arrives also moves the bottom away, so only a move upwards stops the following.
  following = atBottom() || (following && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
  ui.latest.hidden = following || !ui.welcome.hidden;
});
// Someone who unfolds a card wants to read it from its top.
scroller.addEventListener("click", (event) => {
  if (event.target.closest("details:not([open]):is(.opens, .reasoning) > summary")) following = false;
});
ui.latest.onclick = () => {
  followLatest();
  scroller.focus();
};
const observer = new ResizeObserver(adjust);
observer.observe(ui.content);
observer.observe(scroller);
