// Shows the fields of the chosen event, and keeps the pickers and the next times in step with the form.
import { get } from "./live.js";

const failure = document.getElementById("steward-trigger-failure");
const form = failure.closest("form");
const inputs = form.elements;
const rowOf = (name, root = form) => root.querySelector(`.form-row.field-${name}`);
const latest = {};

// Nothing if it failed, or if a newer request of this kind has been made since.
async function ask(kind, url) {
  const request = (latest[kind] = get(url).then((response) => response.text()));
  const text = await request.catch(() => null);
  if (latest[kind] !== request) return null;
  failure.hidden = text !== null;
  return text;
}

function showEvent() {
  for (const [name, events] of Object.entries(JSON.parse(failure.dataset.events))) {
    rowOf(name)?.classList.toggle("hidden", !events.includes(inputs.event.value));
  }
}

async function showTimes() {
  const list = document.getElementById("steward-times");
  const schedule = inputs.schedule.value.trim();
  inputs.preset.value = [...inputs.preset.options].some(({ value }) => value === schedule) ? schedule : "";
  const query = new URLSearchParams({ schedule, timezone: inputs.timezone.value });
  const text = await ask("times", `${list.dataset.url}?${query}`);
  if (text === null) return;
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
  list.replaceChildren(...JSON.parse(text).lines.map(item));
}

let shownModel = inputs.model?.value;

async function showPickers() {
  const model = inputs.model.value;
  const text = await ask("pickers", `?${new URLSearchParams({ model, agent: inputs.agent.value })}`);
  if (text === null) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  const isSameModel = model === shownModel;
  shownModel = model;
  for (const name of isSameModel ? ["write_back"] : ["fields", "watch", "write_back"]) {
    const row = rowOf(name, page);
    for (const input of row.querySelectorAll("input, select")) {
      if (input.type === "checkbox") input.checked = false;
      else input.value = (isSameModel && inputs[input.name]?.value) || "";
      if (input.selectedIndex < 0) input.selectedIndex = 0;
    }
    rowOf(name).replaceWith(row);
  }
  showEvent();
}

// Someone who may only look gets no inputs.
if (inputs.event) {
  form.addEventListener("input", ({ target }) => {
    if (target.name === "event") showEvent();
    if (target.name === "preset" && target.value) inputs.schedule.value = target.value;
    if (target.name === "preset" && !target.value) return inputs.schedule.focus();
    if (["preset", "schedule", "timezone"].includes(target.name)) showTimes();
    if (["model", "agent"].includes(target.name)) showPickers();
  });
  showEvent();
  showTimes();
}
