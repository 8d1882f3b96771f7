// Loads a step's details when it is opened, and follows a run until it ends. The HTML is the server's.
import { follow, get } from "./live.js";

const page = document.getElementById("steward-live-run");
const live = () => page.querySelector("[data-live]")?.dataset;

async function load(step) {
  if (step.dataset.loaded) return;
  step.dataset.loaded = "yes";
  try {
    step.querySelector(".sl-step-body").innerHTML = await (await get(step.dataset.url)).text();
  } catch {
    delete step.dataset.loaded; // its link still works, and opening it again retries
  }
}

function openLinkedStep() {
  const step = document.getElementById(location.hash.slice(1));
  if (step?.matches(".sl-step")) step.open = true;
}

function replaceContent(html) {
  const focused = document.activeElement?.closest(".sl-step")?.id;
  const opened = [...page.querySelectorAll(".sl-step[open]")];
  page.innerHTML = html;
  for (const old of opened) {
    const step = document.getElementById(old.id);
    if (!step) continue;
    if (old.dataset.loaded && old.dataset.status === step.dataset.status) {
      step.querySelector(".sl-step-body").replaceWith(old.querySelector(".sl-step-body"));
      step.dataset.loaded = "yes";
    }
    step.open = true;
  }
  if (focused) document.querySelector(`#${focused} > summary`)?.focus({ preventScroll: true });
}

async function refresh() {
  const update = await (await get(`${page.dataset.liveUrl}?seen=${live().state}`)).json();
  if (update.html) replaceContent(update.html);
  const writing = document.getElementById("steward-writing");
  if (writing && writing.textContent !== update.text) writing.textContent = update.text;
}

page.addEventListener("toggle", ({ target }) => target.matches(".sl-step[open]") && load(target), true);
addEventListener("hashchange", openLinkedStep);
openLinkedStep();
page.querySelectorAll(".sl-step[open]").forEach(load);
follow(() => live() && (live().status === "waiting" ? 3000 : 700), refresh);
