// Keeps an audit's answers in this tab until it is finished or given up, so that signing in again loses none.
"use strict";

{
  const { discard } = document.currentScript.dataset;
  if (discard) sessionStorage.removeItem(discard);

  const form = document.querySelector("form[data-draft]");
  if (form) {
    const key = form.dataset.draft;
    for (const [name, value] of JSON.parse(sessionStorage.getItem(key) ?? "[]")) {
      const field = form.elements[name];
      if (field && !field.value) field.value = value;
    }
    form.addEventListener("input", () => {
      const answers = [...form.querySelectorAll("textarea, :checked")].map(({ name, value }) => [name, value]);
      sessionStorage.setItem(key, JSON.stringify(answers));
    });
    document.getElementById("give-up")?.addEventListener("submit", () => sessionStorage.removeItem(key));
  }
}
