// Follows a base's documents while some are being indexed. The HTML is the server's.
import { follow, get } from "./live.js";

const current = () => document.getElementById("steward-contents");

async function refresh() {
  const query = new URLSearchParams(location.search);
  query.set("part", "");
  const template = document.createElement("template");
  template.innerHTML = await (await get(`?${query}`)).text();
  const focused = current().contains(document.activeElement) && document.activeElement.getAttribute("href");
  current().replaceWith(template.content);
  if (focused) current().querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

// Django would answer too many files with a bare error page.
const files = document.querySelector("#steward-upload [type=file]");
files?.addEventListener("change", () => {
  files.setCustomValidity(files.files.length > (files.dataset.most || Infinity) ? files.dataset.tooMany : "");
});

follow(() => "live" in current().dataset && 1000, refresh);
