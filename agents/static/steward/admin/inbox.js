// A reason that was typed on a selected card goes with that card.

document.getElementById("steward-several")?.addEventListener("formdata", ({ formData }) => {
  for (const box of document.querySelectorAll("[name=approval]:checked")) {
    formData.set(`reason-${box.value}`, box.closest("article").querySelector("textarea").value);
  }
});
