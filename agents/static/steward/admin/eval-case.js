// Keeps one empty row at the end of a case's lists.

for (const list of document.querySelectorAll(".se-rows")) {
  const empty = list.lastElementChild.cloneNode(true);
  list.addEventListener("input", (event) => {
    if (list.lastElementChild.contains(event.target)) list.append(empty.cloneNode(true));
  });
  list.addEventListener("click", (event) => {
    const row = event.target.closest("button")?.parentElement;
    row?.nextElementSibling.querySelector("select").focus();
    row?.remove();
  });
}
