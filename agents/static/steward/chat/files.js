// Attachments: how one looks, and the ways of adding them to a message.

import { linkTo, request } from "./api.js";
import { addComplaint } from "./notices.js";
import { build, config, element, fill, label, language, ui, words } from "./page.js";

/** A file without an id is still uploading. */
export function fileChip(file, remove) {
  const chip = build("file");
  chip.name.textContent = file.name;
  chip.size.textContent = file.id ? sizeInWords(file.size) : words.uploading;
  if (file.id) linkTo(chip.link, `api/v1/uploads/${file.id}/`, file.name);
  if (file.id && !config.visitor && file.media_type.startsWith("image/")) {
    chip.preview.replaceChildren(element("img", "", { src: chip.link.href, alt: "" }));
  }
  label(chip.remove, fill(words.remove, file.name));
  if (remove) chip.remove.onclick = remove;
  else chip.remove.remove();
  return chip.root;
}

function sizeInWords(bytes) {
  const [unit, size] = bytes < 1e6 ? ["kilobyte", Math.max(bytes / 1e3, 0.1)] : ["megabyte", bytes / 1e6];
  return size.toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
}

/** Add a file to the list at once, and take it out again if the server refuses it. Each refusal names its file. */
export async function upload(file, list, changed) {
  const refuse = ({ message, status }) => {
    const named = message.includes(`“${file.name}”`) || message.startsWith(`${file.name} `);
    addComplaint({ message: named ? message : `${fill(words.notAttached, file.name)} ${message}`, status });
  };
  if (!config.maxFiles) return refuse({ message: words.noFiles });
  if (list.length >= config.maxFiles) return refuse({ message: words.tooManyFiles });
  if (file.size > config.maxFileBytes) return refuse({ message: fill(words.fileTooLarge, file.name) });
  const entry = { name: file.name };
  const form = new FormData();
  form.append("file", file);
  list.push(entry);
  changed();
  try {
    Object.assign(entry, await request("POST", "api/v1/uploads/", form));
    if (!list.includes(entry)) discard(entry); // it was removed while it travelled
  } catch (error) {
    if (list.includes(entry)) list.splice(list.indexOf(entry), 1);
    refuse(error);
  }
  changed();
}

/** Give its room back. If that fails, the server clears it away once the room is needed. */
export function discard({ id }) {
  if (id) request("DELETE", `api/v1/uploads/${id}/`).catch(() => {});
}

/** By button, drop and paste. */
export function onFiles(take) {
  ui.attach.hidden = !config.maxFiles;
  ui.attach.onclick = () => ui.chooser.click();
  ui.chooser.onchange = () => {
    take([...ui.chooser.files]);
    ui.chooser.value = "";
  };
  ui.input.addEventListener("paste", (event) => {
    // Office programs put a picture of the copied text beside the text itself.
    const { files, types } = event.clipboardData;
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    take([...files]);
  });
  for (const type of ["dragenter", "dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files") || ui.composer.hidden) return;
      event.preventDefault();
      ui.drop.hidden = type === "drop" || (type === "dragleave" && !event.relatedTarget);
      if (type === "drop") take([...event.dataTransfer.files]);
    });
  }
}
