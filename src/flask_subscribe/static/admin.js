// Keeps a preview in step with its form. Asking for one changes nothing on the server.

function listItem(text) {
  const item = document.createElement("li");
  item.textContent = text;
  return item;
}

for (const form of document.querySelectorAll("[data-preview-url]")) {
  const frame = form.querySelector("iframe");
  let timer;
  let latest;

  async function refresh() {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    const body = new URLSearchParams(new FormData(form));
    body.delete("once");
    const shown = await fetch(form.dataset.previewUrl, { method: "POST", body, signal })
      .then((response) => (response.ok ? response.json() : Promise.reject()))
      .catch(() => ({ error: "The preview could not be loaded. Copy your text, and reload the page." }));
    if (signal.aborted) return;
    shown.error ??= "";
    for (const element of form.querySelectorAll("[data-show]")) {
      element.textContent = shown[element.dataset.show] ?? element.textContent;
    }
    if (shown.warnings) {
      form.querySelector("[data-warnings]").replaceChildren(...shown.warnings.map(listItem));
    }
    if (shown.html && shown.html !== frame.srcdoc) frame.srcdoc = shown.html;
  }

  form.addEventListener("input", ({ target }) => {
    if (["view", "to"].includes(target.name)) return;
    if (target.dataset.kind) form.elements.kind.value = target.dataset.kind;
    clearTimeout(timer);
    timer = setTimeout(refresh, 250);
  });
  // Enter in the test's address presses the button that follows it, and not "Save".
  form.elements.to?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    const controls = [...form.elements];
    const following = controls.slice(controls.indexOf(event.target));
    following.find((control) => control.type === "submit").click();
  });
  if (!frame.srcdoc) refresh();
}
