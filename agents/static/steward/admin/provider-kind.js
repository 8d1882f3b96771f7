// Choosing a kind fills in its address, unless someone has typed an address of their own.
document.addEventListener("change", ({ target }) => {
  if (target.id !== "id_kind") return;
  const address = target.form.elements.base_url;
  const usual = [...target.options].map((option) => option.dataset.address);
  if (usual.includes(address.value.trim())) address.value = target.selectedOptions[0].dataset.address;
  explainAddress(target);
});

document.addEventListener("DOMContentLoaded", () => {
  const kind = document.getElementById("id_kind");
  if (kind) explainAddress(kind);
});

// A kind without a usual address says what to type. The note is part of the field's description.
function explainAddress(kind) {
  const { example = "", hint = "" } = kind.selectedOptions[0]?.dataset ?? {};
  let note = document.getElementById("address-hint");
  if (!note) {
    note = Object.assign(document.createElement("div"), { id: "address-hint" });
    document.getElementById("id_base_url_helptext").prepend(note);
  }
  const code = Object.assign(document.createElement("code"), { textContent: example });
  code.style.overflowWrap = "anywhere";
  note.replaceChildren(...(example ? [code, document.createElement("br"), hint] : []));
}
