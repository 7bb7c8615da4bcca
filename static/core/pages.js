// Small conveniences. Every page works without them.
"use strict";

// The server shows times, and reads typed ones, in this zone.
document.cookie = `timezone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

function labelCells() {
  for (const table of document.querySelectorAll("table.table")) {
    const headings = [...(table.tHead?.rows[0]?.cells ?? [])];
    for (const cell of table.querySelectorAll(":scope > tbody > tr > td:not([data-label], [colspan])")) {
      const heading = headings[cell.cellIndex];
      if (heading?.textContent.trim() && !heading.querySelector(".visually-hidden")) {
        cell.dataset.label = heading.textContent.trim();
      }
    }
  }
}
labelCells();
document.addEventListener("htmx:afterSwap", labelCells);
const refusal = document.querySelector("#form-changes, [data-form-errors]");
refusal?.focus();

// Reloading a page that answered a form directly, or going back to it, must not send the form again.
const once = document.querySelector("[data-reloads-as]");
if (once || refusal) history.replaceState(null, "", once?.dataset.reloadsAs);

// A page that updates by itself must say when it no longer can.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const notice = document.getElementById("connection-lost");
  if (notice) notice.hidden = detail.xhr.status > 0 && detail.xhr.status < 500;
});

document.addEventListener("click", async ({ target }) => {
  const copy = target.closest("[data-copy]");
  if (copy) {
    const source = document.getElementById(copy.dataset.copy);
    getSelection().selectAllChildren(source);
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(source.textContent);
      copy.textContent = "Copied";
    }
  }

  const add = target.closest("[data-add-row]");
  if (add) {
    const prefix = add.dataset.addRow;
    const total = document.getElementById(`id_${prefix}-TOTAL_FORMS`);
    const blank = document.getElementById(`${prefix}-blank`);
    // With the prefix, so that a row's own blank rows keep their placeholder.
    const row = blank.innerHTML.replaceAll(`${prefix}-__prefix__`, `${prefix}-${total.value++}`);
    blank.insertAdjacentHTML("beforebegin", row);
    blank.previousElementSibling.querySelector("input:not([type=hidden]), select, textarea").focus();
  }

  if (target.closest("[data-print]")) print();
});

document.addEventListener("change", ({ target }) => {
  // A choice made with the keyboard waits for Enter, so that arrowing through a list loads nothing.
  if (target.matches(".filters select") && !usingKeyboard) target.form.requestSubmit();
});
let usingKeyboard = false;
document.addEventListener("pointerdown", () => (usingKeyboard = false));
document.addEventListener("keydown", () => (usingKeyboard = true));

// An update leaves alone a form that someone has begun, and keeps open what they opened.
document.addEventListener("input", ({ target }) => target.form?.setAttribute("data-begun", ""));
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  if (detail.target.matches("form[data-begun], form:focus-within")) detail.shouldSwap = false;
  const name = (details) => details.id || details.querySelector("summary").textContent;
  const open = [...detail.target.querySelectorAll("details[open]")].map(name);
  for (const details of detail.fragment.querySelectorAll("details")) details.open = open.includes(name(details));
});

// On some forms, a tick that is lost in silence would do harm.
document.addEventListener("submit", ({ target }) => target.removeAttribute("data-warns-unsaved"));
addEventListener("beforeunload", (event) => {
  if (document.querySelector("form[data-warns-unsaved][data-begun]")) event.preventDefault();
});
