const form = document.getElementById("upload");
const choices = document.getElementById("choices");
const result = document.getElementById("result");
const file = form.elements.file;

// A preview is only true of the choices that it was made from.
choices.addEventListener("input", () => result.replaceChildren());

// Say so before the file is sent, not after.
file.addEventListener("change", () => {
  const tooLarge = file.files[0]?.size > Number(file.dataset.largest);
  file.setCustomValidity(tooLarge ? file.dataset.tooLarge : "");
  file.reportValidity();
});

form.addEventListener("htmx:beforeRequest", () => {
  choices.inert = true;
  form.ariaBusy = "true";
});

form.addEventListener("htmx:beforeOnLoad", release);
form.addEventListener("htmx:afterRequest", release);

form.addEventListener("htmx:afterSettle", () => result.scrollIntoView({ block: "start" }));

function release() {
  choices.inert = false;
  form.ariaBusy = "false";
}
