// Conveniences of the decision page's form.
"use strict";

(() => {
  const form = document.querySelector("form.decision");
  if (!form) return;

  function showEdits() {
    for (const edit of form.querySelectorAll(".edit")) {
      const field = edit.querySelector("[data-was]");
      edit.classList.toggle("edited", field.value.trim() !== field.dataset.was);
    }
  }
  showEdits();
  form.addEventListener("input", showEdits);

  form.addEventListener("click", ({ target }) => {
    // Not on `change`: the arrow keys must be able to pass over a choice.
    if (target.matches("[value=less], [value=edit]") && !arrowing) {
      const field = form.querySelector(target.value === "less" ? "[name=amount]" : "[data-was]");
      field.focus();
      field.select();
    }
    const common = target.closest("[data-common-reason]");
    if (common) {
      const reason = form.elements.reason;
      const words = common.textContent.trim();
      if (!reason.value.startsWith(words)) reason.value = `${words} ${reason.value}`.trim();
      form.requestSubmit();
    }
    if (target.closest("[data-clear]")) {
      form.querySelector("[name=decision]:checked").checked = false;
      document.activeElement.blur();
    }
  });
  let arrowing = false;
  addEventListener("keydown", ({ key }) => (arrowing = key.startsWith("Arrow")), { capture: true });
  form.addEventListener("pointerdown", () => (arrowing = false));
})();
