import { announce, complain } from "./notices.js";
import { element, setIcon, words } from "./page.js";

export function copyOnClick(button, text) {
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text());
    } catch {
      if (!copyBySelecting(text())) return complain(words.notCopied);
      button.focus();
    }
    announce(words.copied);
    setIcon(button, "check");
    setTimeout(setIcon, 1500, button, "copy");
  };
}

// A site on plain HTTP has no `navigator.clipboard`.
function copyBySelecting(text) {
  const field = element("textarea", text, { className: "unseen" });
  document.body.append(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  return copied;
}
