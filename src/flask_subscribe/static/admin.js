// Keeps a preview in step with its form. Asking for one changes nothing on the server.

for (const form of document.querySelectorAll("[data-preview-url]")) {
  const frame = form.querySelector("iframe");
  let timer;
  let latest;

  async function refresh() {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    const body = new URLSearchParams(new FormData(form));
    const shown = await fetch(form.dataset.previewUrl, { method: "POST", body, signal })
      .then((response) => (response.ok ? response.json() : Promise.reject()))
      .catch(() => ({ error: "The preview could not be loaded. Copy your text, and reload the page." }));
    if (signal.aborted) return;
    shown.error ??= "";
    for (const element of form.querySelectorAll("[data-show]")) {
      element.textContent = shown[element.dataset.show] ?? element.textContent;
    }
    if (shown.html && shown.html !== frame.srcdoc) frame.srcdoc = shown.html;
  }

  form.addEventListener("input", ({ target }) => {
    if (["view", "to"].includes(target.name)) return;
    if (target.dataset.kind) form.elements.kind.value = target.dataset.kind;
    clearTimeout(timer);
    timer = setTimeout(refresh, 250);
  });
  // Enter in the test's address means "send a test", not "save".
  form.elements.to?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    form.querySelector("[formaction]").click();
  });
  if (!frame.srcdoc) refresh();
}
