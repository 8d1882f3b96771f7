// The agent form: searchable lists, the warning about many tools, unsaved changes, and the playground.

import { Playground } from "./playground.js";

const form = document.querySelector("#agent_form, #workflow_form");

function setUpSearch(picker) {
  const search = picker.querySelector("input[type=search]");
  if (!search) return;
  const rows = [...picker.querySelectorAll("li")];
  const counter = picker.querySelector("[data-count]");
  const count = () => {
    counter.textContent = counter.dataset.count.replace("{count}", picker.querySelectorAll(":checked").length);
  };
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    picker.querySelector("[data-none]").hidden = rows.some((row) => !row.hidden);
  });
  picker.addEventListener("change", count);
  count();
}

function setUpToolWarning() {
  const template = document.getElementById("steward-many-tools");
  const region = document.createElement("div");
  const warning = region.appendChild(document.createElement("p"));
  region.role = "status";
  warning.className = "steward-notice steward-warning";
  form.querySelector(".field-allowed_tools").append(region);
  const update = () => {
    const everything = form.elements.all_tools.checked;
    const boxes = [...form.querySelectorAll("[data-offers]")];
    const chosen = boxes.filter((box) => box.checked || (everything && box.name === "allowed_tools"));
    const { size } = new Set(chosen.flatMap((box) => JSON.parse(box.dataset.offers)));
    warning.hidden = size <= Number(template.dataset.limit);
    warning.textContent = template.content.textContent.replace("{count}", size);
  };
  form.addEventListener("change", update);
  update();
}

function setUpAudience() {
  const update = () => {
    form.querySelector(".field-groups").hidden = form.elements.audience.value !== "groups";
  };
  form.elements.audience.addEventListener("change", update);
  update();
}

function setUpDraftButtons() {
  for (const button of form.querySelectorAll("[data-confirm]")) {
    button.addEventListener("click", (event) => confirm(button.dataset.confirm) || event.preventDefault());
  }
  // This button publishes the stored draft, which an edit in the form would not be part of.
  const publish = form.querySelector("button[name=publish]");
  if (!publish) return;
  const update = () => {
    publish.disabled = hasUnsavedChanges();
    document.getElementById("steward-unsaved").hidden = !publish.disabled;
  };
  form.addEventListener("input", update);
  update();
}

function hasUnsavedChanges() {
  const changed = (field) => {
    if (field.type === "checkbox") return field.checked !== field.defaultChecked;
    if (!field.options) return field.value !== field.defaultValue;
    return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  };
  const wasRefused = form.querySelector(".errornote") !== null;
  return wasRefused || [...form.querySelectorAll(":is(input, select, textarea)[name]")].some(changed);
}

function askBeforeLeaving() {
  let saving = false;
  form.addEventListener("submit", () => (saving = true));
  form.addEventListener("input", () => (saving = false));
  addEventListener("beforeunload", (event) => saving || !hasUnsavedChanges() || event.preventDefault());
}

form.querySelectorAll(".steward-picker").forEach(setUpSearch);
// Enter in a search box must not save the agent.
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.type === "search") event.preventDefault();
});
if (form.elements.all_tools) setUpToolWarning();
setUpAudience();
setUpDraftButtons();
askBeforeLeaving();

const panel = document.getElementById("steward-playground");
if (panel) new Playground(panel, form);
