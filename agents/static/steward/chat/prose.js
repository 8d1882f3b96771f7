// Text and reasoning. This is the only place where the page takes HTML, which the server has sanitised.

import { copyOnClick } from "./clipboard.js";
import { build, element } from "./page.js";

const SHORT_FORMULA = 16;

export function proseView(type) {
  const { root, prose } = build(type);
  let tail = [];
  let settled = "";
  return {
    root,
    /** `html` replaces all, `append` adds finished blocks, and `tail` is the block that is still growing. */
    update(part) {
      for (const node of tail) node.remove();
      if (part.html !== undefined && part.html !== settled) {
        settled = part.html;
        prose.replaceChildren(...nodes(part.html));
      }
      if (part.append) {
        settled += part.append;
        prose.append(...nodes(part.append));
      }
      tail = nodes(part.tail ?? "");
      prose.append(...tail);
    },
  };
}

function nodes(html) {
  const { content } = element("template", "", { innerHTML: html });
  for (const pre of content.querySelectorAll("pre")) {
    const block = build("code");
    block.language.textContent = pre.dataset.language;
    copyOnClick(block.copy, () => pre.textContent.replace(/\n$/, ""));
    pre.tabIndex = 0;
    wrap(pre, block.root);
  }
  for (const table of content.querySelectorAll("table")) {
    wrap(table, element("div", "", { className: "table", tabIndex: 0, dir: table.dir }));
  }
  for (const formula of content.querySelectorAll(".formula")) {
    if (formula.matches(".block") || formula.textContent.length > SHORT_FORMULA) formula.tabIndex = 0; // it may scroll
  }
  return [...content.childNodes];
}

function wrap(node, wrapper) {
  node.replaceWith(wrapper);
  wrapper.append(node);
}
