document.getElementById("tick-all")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll('[name="records"]')) box.checked = target.checked;
});
