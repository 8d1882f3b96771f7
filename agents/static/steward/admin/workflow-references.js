// The references that a step can make, and the pickers that write them into a field.

const MORE = "…"; // stands for a key that only the editor knows

export function referencesFor(steps, index, choices) {
  const found = ["input.message", "input.data", `input.data.${MORE}`];
  if (steps[index].for_each) found.push("item", `item.${MORE}`);
  let first = index; // of the steps that run beside this one
  while (first > 0 && steps[first].beside) first--;
  for (const step of steps.slice(0, first)) {
    const agent = choices.agent[step.agent];
    for (const field of choices.fields[kindOf(step, choices)] ?? []) {
      if (field === "data" && !agent?.has_data) continue;
      if ((field === "succeeded" && !step.may_fail && !step.when) || (field === "error" && !step.may_fail)) continue;
      const keys = field === "data" && agent.keys.length ? agent.keys : ["data", "result"].includes(field) ? [MORE] : [];
      found.push(`${step.key}.${field}`, ...keys.map((key) => `${step.key}.${field}.${key}`));
    }
  }
  return found.map((path) => `{${path}}`);
}

export const kindOf = (step, choices) => Object.keys(choices.keys).find((kind) => kind in step);

export function attachPicker(field, picker) {
  const row = Object.assign(document.createElement("span"), { className: "sw-refers" });
  // The picker stands outside the label, or it would be read as part of the field's name.
  const label = field.closest("label");
  label.replaceWith(row);
  row.append(label, picker);
  picker.addEventListener("change", () => {
    const text = picker.value.replace(MORE, "");
    field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
    field.focus();
    if (text !== picker.value) field.setSelectionRange(field.selectionEnd - 1, field.selectionEnd - 1);
    picker.value = "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

/** A copy of any value in which references to one step name it by its new key. */
export function renamed(value, from, to) {
  if (typeof value === "string") return value.replaceAll(`{${from}.`, () => `{${to}.`);
  if (Array.isArray(value)) return value.map((item) => renamed(item, from, to));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, renamed(item, from, to)]));
}
