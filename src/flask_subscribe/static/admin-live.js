// While mail is under way, fetches the page again and swaps in its figures. The server marks them
// with `data-live` for as long as they can change.

const EVERY = 3000;

async function refresh(figures) {
  const url = new URL(location.href);
  url.searchParams.set("live", figures.dataset.revision ?? "1");
  const response = await fetch(url);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("figures");
  if (!response.ok || !fresh) return;

  // A question that the admin has opened stays open, and the keyboard keeps its place.
  const opened = [...figures.querySelectorAll("details[open] > summary")].map((each) => each.textContent);
  for (const summary of fresh.querySelectorAll("summary")) {
    summary.parentElement.open = opened.includes(summary.textContent);
  }
  const focused = figures.contains(document.activeElement) ? document.activeElement : null;
  figures.replaceWith(fresh);
  const same = (element) => element.outerHTML === focused?.outerHTML;
  [...fresh.querySelectorAll("a, button, summary")].find(same)?.focus({ preventScroll: true });
}

async function keepFresh() {
  const figures = document.querySelector("#figures[data-live]");
  if (!figures) return;
  const inUse = figures.matches(":active") || !getSelection().isCollapsed;
  // If the server is away, the next round tries again.
  if (!document.hidden && !inUse) await refresh(figures).catch(() => {});
  setTimeout(keepFresh, EVERY);
}

setTimeout(keepFresh, EVERY);
