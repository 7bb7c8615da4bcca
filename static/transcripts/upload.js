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

// Each step of an import starts the next, so one that fails would leave the progress bar standing.
for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  form.addEventListener(failure, ({ detail }) => {
    if (detail.xhr.status > 0 && detail.xhr.status < 500) return;
    result.replaceChildren(document.getElementById("interrupted").content.cloneNode(true));
    release();
  });
}

form.addEventListener("htmx:afterSettle", () => result.scrollIntoView({ block: "start" }));

function release() {
  choices.inert = false;
  form.ariaBusy = "false";
}
