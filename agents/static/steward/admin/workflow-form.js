// The list of a workflow's steps. The form sends them as JSON, and the server checks and draws them.

import { referencesFor, renamed } from "./workflow-references.js";
import { StepCard } from "./workflow-step.js";

const editor = document.getElementById("steward-steps");
const part = (name) => editor.querySelector(`[data-part="${name}"]`);
const store = editor.querySelector("textarea[name]");
const choices = JSON.parse(document.getElementById("steward-step-choices").textContent);
const steps = JSON.parse(store.value || "[]");
const KEYS = { agent: "ask", tool: "call", approval: "approve", wait: "wait", say: "reply" };
let cards = [];
let timer;
let checking;

function render() {
  cards = steps.map((step, index) => {
    const card = new StepCard(step, editor, choices);
    const title = `${index + 1}. ${part("add").querySelector(`[value="${card.kind}"]`)?.textContent ?? ""}`;
    card.root.querySelector('[data-part="title"]').textContent = card.root.ariaLabel = title;
    card.root.querySelector("[value=up]").disabled = index === 0;
    card.root.querySelector("[value=down]").disabled = index === steps.length - 1;
    card.root.querySelector(".sw-moves").addEventListener("click", ({ target }) => target.value && move(index, target.value));
    card.root.querySelector("[data-key=key]").addEventListener("change", ({ target }) => rename(index, target.value.trim()));
    return card;
  });
  part("list").replaceChildren(...cards.map((card) => card.root));
}

function changed() {
  editor.dispatchEvent(new Event("input", { bubbles: true }));
}

function move(index, where) {
  const [step] = steps.splice(index, 1);
  const place = index + { up: -1, down: 1, remove: 0 }[where];
  if (where !== "remove") steps.splice(place, 0, step);
  render();
  changed();
  (cards[place]?.root.querySelector(`[value=${where}]:enabled, .sw-moves :last-child`) ?? part("add").querySelector("button")).focus();
}

/** References follow, unless another step has either key and they could mean that one. */
function rename(index, key) {
  const old = steps[index].key;
  steps[index].key = key;
  const isClear = old && key && !steps.some((step, other) => other !== index && [old, key].includes(step.key));
  for (const card of isClear ? cards : []) {
    Object.assign(card.step, renamed(card.step, old, key));
    for (const field of card.root.querySelectorAll("[data-refers]")) field.value = renamed(field.value, old, key);
    for (const row of card.root.querySelectorAll("[data-text]")) row.dataset.text = renamed(row.dataset.text, old, key);
  }
  changed();
}

function add(kind) {
  let key = KEYS[kind];
  for (let number = 2; steps.some((step) => step.key === key); number++) key = `${KEYS[kind]}_${number}`;
  steps.push({ key, [kind]: "", ...(kind === "agent" && { message: "{input.message}" }) });
  render();
  changed();
  cards.at(-1).root.querySelector(`[data-key=${kind}]`).focus();
}

async function check() {
  checking?.abort();
  checking = new AbortController();
  const { csrfmiddlewaretoken, name } = store.form.elements;
  const body = new URLSearchParams({ csrfmiddlewaretoken: csrfmiddlewaretoken.value, name: name.value, steps: JSON.stringify(steps) });
  try {
    const reply = await (await fetch(store.dataset.check, { method: "POST", body, signal: checking.signal })).json();
    cards.forEach((card, index) => card.showProblems(reply.problems[index] ?? []));
    part("diagram").innerHTML = reply.diagram; // the server's own drawing
    part("diagram").hidden = !steps.length;
  } catch {
    // Saving checks it all again.
  }
}

function refresh() {
  cards.forEach((card, index) => {
    card.offer(referencesFor(steps, index, choices));
    card.root.classList.toggle("sw-beside", Boolean(card.step.beside));
  });
  clearTimeout(timer);
  timer = setTimeout(check, 300);
}

store.hidden = true;
store.required = false;
part("add").addEventListener("click", ({ target }) => target.value && add(target.value));
editor.addEventListener("input", () => {
  store.value = JSON.stringify(steps);
  refresh();
});
// Enter in a step must not save half a workflow.
editor.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
render();
refresh();
