// Keyboard shortcuts. Give a link, button, summary or field `data-key="x"`, and that key presses or focuses it.
// `data-key-label` names it in the list that `?` opens, in place of its own text.
//
// A form with `data-key-scope` makes a decision. Its keys wait until the page has been in view for a moment, so
// that a doubled key cannot decide the next item. Once a choice is made, only its own keys work until Escape.
"use strict";

(() => {
  const SETTLE_MILLISECONDS = 400;
  const FIELD = "textarea, select, input:not([type=radio], [type=checkbox], [type=hidden]), [contenteditable]";
  const NAMES = { Escape: "Esc" };
  const root = document.documentElement;
  const help = document.getElementById("keys");
  const toggle = document.getElementById("keys-toggle");
  if (!help) return;

  const keyed = (within = document) => [...within.querySelectorAll("[data-key]")];
  const isOn = () => root.dataset.keys === "on";

  function showSetting() {
    root.dataset.keys = document.cookie.split("; ").includes("keys=off") ? "off" : "on";
    for (const element of keyed()) element.ariaKeyShortcuts = isOn() ? element.dataset.key : null;
  }
  showSetting();
  document.addEventListener("htmx:afterSwap", showSetting);
  toggle.addEventListener("change", () => {
    document.cookie = `keys=${toggle.checked ? "on" : "off"}; path=/; max-age=31536000; samesite=lax`;
    showSetting();
  });

  addEventListener("pageshow", () => setTimeout(() => root.setAttribute("data-settled", ""), SETTLE_MILLISECONDS));
  document.addEventListener("submit", ({ target }) => {
    if (target.matches("[data-key-scope]")) root.removeAttribute("data-settled");
  });

  function targetOf(key) {
    const chosen = document.querySelector("[data-key-scope]:has([type=radio]:checked)");
    return keyed().find((element) => {
      if (element.dataset.key !== key || element.disabled) return false;
      if (element.matches("[data-show-keys]")) return true;
      if (chosen && (!chosen.contains(element) || element.type === "radio")) return false;
      return element.checkVisibility() && (root.hasAttribute("data-settled") || !element.closest("[data-key-scope]"));
    });
  }

  function use(element) {
    if (!element.matches("[data-show-keys]")) element.focus();
    if (!element.matches(FIELD)) element.click();
    if (element.matches("details[open] > summary")) element.parentElement.querySelector(FIELD)?.focus();
  }

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const command = event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph"));
    if (key === "Enter" && event.repeat && !target.matches("textarea")) return event.preventDefault();
    if (!isOn() || event.repeat || event.isComposing || event.defaultPrevented || help.open) return;
    if (target.matches(FIELD)) {
      if (key === "Escape") target.blur();
      if (key === "Enter" && command && target.matches("textarea")) target.form?.requestSubmit();
      return;
    }
    if (command || (event.altKey && !event.ctrlKey)) return;
    if (key === "Enter" && target.matches("a, button, summary")) return;
    const element = targetOf(key);
    if (!element) return;
    event.preventDefault();
    use(element);
  });

  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-show-keys]")) return;
    const rows = new Map();
    for (const element of keyed()) {
      const name = element.dataset.keyLabel ?? (element.labels?.[0] ?? element).textContent.trim();
      rows.set(name, (rows.get(name) ?? new Set()).add(NAMES[element.dataset.key] ?? element.dataset.key));
    }
    const make = (tag, ...children) => {
      const element = document.createElement(tag);
      element.append(...children);
      return element;
    };
    const entries = [...rows].map(([name, keys]) => [make("dt", ...[...keys].map((key) => make("kbd", key))), make("dd", name)]);
    document.getElementById("keys-list").replaceChildren(...entries.flat());
    toggle.checked = isOn();
    help.showModal();
  });
  help.addEventListener("click", ({ target }) => target.closest("[data-close]") && help.close());
})();
