const secret = document.getElementById("steward-secret");
const button = document.getElementById("steward-copy");

// A reload would otherwise post the form again, and make another secret.
history.replaceState(null, "", secret.dataset.page);

button.hidden = !navigator.clipboard; // plain HTTP has none
button.addEventListener("click", async () => {
  await navigator.clipboard.writeText(secret.textContent);
  button.textContent = button.dataset.done;
});
