// Keeps the estimate in step with the form. The HTML is the server's.

const form = document.getElementById("steward-start");
let timer;
let latest = 0;

async function update() {
  const mine = ++latest;
  const body = new URLSearchParams(new FormData(form));
  body.set("estimate", "1");
  const html = await fetch(location.href, { method: "POST", body }).then((reply) => reply.text(), () => "");
  if (mine !== latest) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("steward-estimate");
  // No figure is better than one for other choices. The button still asks for it.
  document.getElementById("steward-estimate").replaceChildren(...(fresh?.childNodes ?? []));
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(update, 500);
});
