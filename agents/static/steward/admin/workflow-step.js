// One step's card. It changes the step in place, and its `input` events tell the list.

import { attachPicker, kindOf } from "./workflow-references.js";

const part = (root, name) => root.querySelector(`[data-part="${name}"]`);
const CONDITION = /^(.*?)\s*(==?|!=|>=|<=|>|<|\bcontains\b|\bis not empty$|\bis empty$)\s*(.*)$/s;

export class StepCard {
  constructor(step, editor, choices) {
    Object.assign(this, { step, editor, choices, kind: kindOf(step, choices) });
    this.root = this.copy("step");
    const own = [this.kind, ...(choices.keys[this.kind] ?? [])];
    for (const each of this.root.querySelectorAll("[data-for]")) if (!own.includes(each.dataset.for)) each.remove();
    for (const field of this.root.querySelectorAll("[data-key]")) this.bind(field);
    this.addPickers(this.root);

    const more = part(this.root, "more");
    more.hidden = more.children.length === 1;
    more.open = [...more.querySelectorAll("[data-key]")].some((field) => step[field.dataset.key]);
    for (const text of [step.when ?? []].flat()) this.addCondition(text);
    this.root.querySelector("[value=condition]").addEventListener("click", () => {
      this.addCondition("").focus();
      this.root.dispatchEvent(new Event("input", { bubbles: true }));
    });
    this.showSubject();
  }

  copy(name) {
    return part(this.editor, name).content.firstElementChild.cloneNode(true);
  }

  addPickers(root) {
    for (const field of root.querySelectorAll("[data-refers]")) attachPicker(field, this.copy("picker"));
  }

  bind(field) {
    const { step, choices } = this;
    const key = field.dataset.key;
    const value = key === "approver" && step[key] === "staff" ? "" : (step[key] ?? "");
    const offered = key === "permission" ? choices.permissions : choices[key];
    if (field.options && offered) {
      // What has gone missing stays listed, or saving would drop it.
      const names = new Set([...Object.keys(offered), value].filter(Boolean));
      field.append(...[...names].map((name) => new Option(name, name)));
    }
    const property = field.type === "checkbox" ? "checked" : "value";
    field[property] = value;
    if (key === "key") return; // the list follows that one, since other steps name it
    field.addEventListener("input", () => {
      if (field[property] || key === this.kind) step[key] = field[property];
      else delete step[key];
      if (key !== "tool" && key !== "agent") return;
      const kept = Object.entries(step.args ?? {}).filter(([name]) => name in (choices.tool[step.tool]?.parameters ?? {}));
      if (key === "tool") step.args = Object.fromEntries(kept);
      this.showSubject();
    });
  }

  showSubject() {
    const { step } = this;
    const subject = this.choices[this.kind]?.[step[this.kind]];
    part(this.root, "description").textContent = subject?.description ?? "";
    const names = new Set([...Object.keys(subject?.parameters ?? {}), ...Object.keys(step.args ?? {})]);
    const list = part(this.root, "args");
    list?.replaceChildren(...[...names].map((name) => this.argument(name, subject?.parameters[name])));
    if (list) this.addPickers(list);
  }

  argument(name, { required, description = "", types = [], choices = [] } = {}) {
    const label = this.copy("argument");
    const [field, hint, suggestions] = ["input", "[data-optional]", "datalist"].map((each) => label.querySelector(each));
    label.querySelector("code").textContent = name;
    hint.textContent = [types.join(" / "), required ? "" : hint.dataset.optional, description].filter(Boolean).join(" · ");
    suggestions.id = `choices-${Math.random().toString(36).slice(2)}`;
    suggestions.append(...(types.includes("boolean") ? ["true", "false"] : choices).map((each) => new Option("", each)));
    if (suggestions.children.length) field.setAttribute("list", suggestions.id);
    field.value = this.step.args?.[name] ?? "";
    field.addEventListener("input", () => {
      this.step.args = { ...this.step.args, [name]: field.value };
      if (!field.value) delete this.step.args[name];
    });
    return label;
  }

  /** Returns its first field. */
  addCondition(text) {
    const row = part(this.root, "conditions").appendChild(this.copy("condition"));
    const [subject, other] = row.querySelectorAll("input");
    const test = row.querySelector("select");
    const [, ...parts] = CONDITION.exec(text) ?? ["", text, "=", ""];
    [subject.value, test.value, other.value] = [parts[0], parts[1].replace("==", "="), parts[2]];
    this.addPickers(row);
    const update = () => {
      const needsValue = !test.value.endsWith("empty");
      other.closest(".sw-refers").hidden = !needsValue;
      const isBlank = !subject.value && !other.value;
      row.dataset.text = isBlank ? "" : `${subject.value} ${test.value} ${needsValue ? other.value : ""}`.trim();
    };
    update();
    row.addEventListener("input", () => (update(), this.keepConditions()));
    row.querySelector("button").addEventListener("click", () => {
      row.remove();
      this.keepConditions();
      this.root.querySelector("[value=condition]").focus();
      this.root.dispatchEvent(new Event("input", { bubbles: true }));
    });
    return subject;
  }

  keepConditions() {
    const texts = [...part(this.root, "conditions").children].map((row) => row.dataset.text).filter(Boolean);
    if (texts.length) this.step.when = texts.length > 1 ? texts : texts[0];
    else delete this.step.when;
  }

  offer(references) {
    for (const picker of this.root.querySelectorAll(".sw-picker")) {
      if (picker.dataset.offers === references.join()) continue;
      picker.dataset.offers = references.join();
      picker.replaceChildren(picker.options[0], ...references.map((text) => new Option(text)));
    }
  }

  showProblems(problems) {
    const items = problems.map((text) => Object.assign(document.createElement("li"), { textContent: text }));
    part(this.root, "problems").replaceChildren(...items);
  }
}
