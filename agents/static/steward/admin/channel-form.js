// Shows only the settings that the chosen kind of channel uses, each with that vendor's own words for it.

const vendors = JSON.parse(document.getElementById("steward-vendors").textContent);
const kind = document.getElementById("id_kind");
const fields = ["account", "new_token", "new_secret", "new_verify_token", "polls", "template", "template_language"];

const rows = fields.map((name) => {
  const row = document.querySelector(`.form-row.field-${name}`);
  const help = Object.assign(document.createElement("div"), { className: "help", id: `id_${name}_helptext` });
  row.querySelector(":scope > div").append(help);
  document.getElementById(`id_${name}`).setAttribute("aria-describedby", help.id);
  return { name, row, help };
});

function update() {
  for (const { name, row, help } of rows) {
    help.textContent = vendors[kind.value]?.[name] ?? "";
    row.hidden = !(name in (vendors[kind.value] ?? {}));
  }
}

kind.addEventListener("change", update);
update();
