// The sources below an answer, and the numbers in its text that open them.

import { build, element, fill, showText, words } from "./page.js";
import { proseView } from "./prose.js";

// The server's citations.py has the same pattern.
const MARK = /[[【]\^?([0-9]{1,6}(?: ?[,，、] ?[0-9]{1,6}){0,20})(?:†[^\]】\n]{0,50})?[\]】]/g;

export function showCitations(list, answer, citations) {
  const sources = new Map(citations.map((citation) => [citation.number, sourceView(citation)]));
  list.replaceChildren(...[...sources.values()].map(({ root }) => root));
  list.hidden = !sources.size;
  for (const old of answer.querySelectorAll(".cite")) old.replaceWith(old.textContent);
  if (!sources.size) return;
  for (const prose of answer.querySelectorAll(":scope > .prose")) {
    const walker = document.createTreeWalker(prose, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      if (!text.parentElement.closest("a, code, pre, math")) text.replaceWith(...pieces(text.data, sources));
    }
  }
}

/** A number that leads nowhere stays as it was written. */
function pieces(text, sources) {
  const found = [];
  let end = 0;
  for (const mark of text.matchAll(MARK)) {
    const numbers = mark[1].match(/\d+/g).map(Number);
    if (!numbers.some((number) => sources.has(number))) continue;
    found.push(text.slice(end, mark.index), ...numbers.map((n) => (sources.has(n) ? opener(n, sources.get(n)) : `[${n}]`)));
    end = mark.index + mark[0].length;
  }
  return [...found, text.slice(end)];
}

function opener(number, source) {
  const button = element("button", `[${number}]`, { type: "button", className: "cite", title: source.title.textContent });
  button.ariaLabel = `${fill(words.source, number)}: ${source.title.textContent}`;
  button.onclick = () => {
    source.details.open = true;
    source.summary.focus({ preventScroll: true });
    source.root.scrollIntoView({ block: "nearest" });
  };
  return button;
}

function sourceView({ number, title, headings, page, url, html }) {
  const view = build("source");
  view.number.textContent = `[${number}]`;
  view.title.textContent = title;
  showText(view.page, page ? fill(words.page, page) : "");
  showText(view.headings, headings);
  const passage = proseView("text");
  passage.update({ html });
  view.headings.after(passage.root);
  view.link.hidden = !url;
  if (url) view.link.href = url;
  return view;
}
