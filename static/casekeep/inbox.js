// Moving through the inbox's rows by key, and selecting them.
"use strict";

(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  let currentId = "";

  function showTicks() {
    const ticks = all(".todo-tick");
    const count = ticks.filter((tick) => tick.checked).length;
    const button = document.getElementById("decide-ticked");
    if (!button) return;
    button.disabled = count === 0;
    button.textContent = count ? `Decide ${count} selected` : "Decide selected";
    Object.assign(document.getElementById("tick-all"), {
      checked: count > 0 && count === ticks.length,
      indeterminate: count > 0 && count < ticks.length,
    });
  }
  addEventListener("pageshow", showTicks);
  document.addEventListener("htmx:afterSwap", showTicks);
  document.addEventListener("change", ({ target }) => {
    if (target.id === "tick-all") for (const tick of all(".todo-tick")) tick.checked = target.checked;
    showTicks();
  });

  // The list holds still while rows are selected, and a tab that nobody sees asks for nothing.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (document.querySelector(".todo-tick:checked")) detail.shouldSwap = false;
  });
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (event.detail.elt.id === "inbox" && document.hidden) event.preventDefault();
  });

  document.addEventListener("focusin", ({ target }) => {
    currentId = target.closest(".todo")?.querySelector("[data-open]").id ?? currentId;
  });
  document.addEventListener("click", ({ target }) => {
    const { move, press } = target.dataset;
    if (!move && !press) return;
    const links = all("[data-open]");
    const at = links.findIndex((link) => link.id === currentId);
    const link = links[move ? Math.min(Math.max(at + Number(move), 0), links.length - 1) : at];
    link?.focus();
    if (press) link?.closest(".todo").querySelector(press)?.click();
  });
})();
