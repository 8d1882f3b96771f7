const form = document.querySelector(".steward-openapi");
const tools = form.querySelector(".steward-operation-tools");
const filter = tools.querySelector("input");
const rows = [...form.querySelectorAll(".steward-operations li")];

function count() {
  tools.querySelector("output").value = form.querySelectorAll("[name=operation]:checked").length;
}

filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
});
filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

for (const button of tools.querySelectorAll("[data-tick]")) {
  button.addEventListener("click", () => {
    for (const box of form.querySelectorAll("li:not([hidden]) [name=operation]:enabled")) {
      box.checked = Boolean(button.dataset.tick);
    }
    count();
  });
}

// Django refuses a form of more than a thousand fields, so the ticks travel as one.
form.addEventListener("formdata", ({ formData }) => formData.set("operation", formData.getAll("operation").join(" ")));
form.addEventListener("change", count);
tools.hidden = false;
count();
