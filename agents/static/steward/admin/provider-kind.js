// Choosing a kind fills in its address, unless someone has typed an address of their own.
document.addEventListener("change", ({ target }) => {
  if (target.id !== "id_kind") return;
  const address = target.form.elements.base_url;
  const usual = [...target.options].map((option) => option.dataset.address);
  if (usual.includes(address.value.trim())) address.value = target.selectedOptions[0].dataset.address;
});
