// Keeps the inbox and a transcript up to date. The HTML is the server's, and what is being typed stays.
import { follow, get } from "./live.js";

const transcript = document.querySelector(".sl-transcript");
const toEnd = () => transcript?.scrollTo(0, transcript.scrollHeight);

async function refresh() {
  const page = new DOMParser().parseFromString(await (await get(location.href)).text(), "text/html");
  const atEnd = transcript && transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 40;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!part.isEqualNode(fresh)) part.replaceWith(fresh);
  }
  document.title = page.title;
  if (atEnd) toEnd();
}

toEnd();
follow(() => document.querySelector("[data-live]") && 2000, refresh);
