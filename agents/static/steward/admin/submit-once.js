// For a form whose every submission costs money.

let isSent = false;
addEventListener("pageshow", () => (isSent = false));
addEventListener("submit", (event) => {
  if (isSent) event.preventDefault();
  isSent = true;
});
