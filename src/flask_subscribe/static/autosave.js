// Saves a letter while it is being written, and as its page is left.

const DELAY = 1000;
const RETRY_DELAY = 5000;
const KEEPALIVE_BYTES = 60_000; // browsers let no larger request outlive its page

const form = document.querySelector("[data-autosave]");
const { seen, revision, csrf_token: token } = form.elements;
const stateLine = form.querySelector("[data-save-state]");
const errorLine = form.querySelector("[data-save-error]");

// The server shows a text that it refused to save, so such a page starts with an unsaved edit.
let failing = "unsaved" in form.dataset;
let edits = failing ? 1 : 0;
let savedEdits = 0;
let latestRequest = 0;
let submitted = false;
let unreachable = false;
let timer;

// The next request may leave before this one is answered, and must not take it for another tab's.
function nameNextRevision() {
  revision.value = 1 + Math.floor(Math.random() * 2 ** 30);
  seen.value += ` ${revision.value}`;
}

function fields() {
  const body = new URLSearchParams(new FormData(form));
  body.set("action", "autosave");
  body.delete("once");
  return body;
}

const canOutliveThePage = (body) => body.toString().length < KEEPALIVE_BYTES;

// The writer may have signed in again in another tab, which ends this page's CSRF token.
async function renewToken() {
  const response = await fetch(form.dataset.freshPage);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  token.value = page.querySelector("[data-autosave] [name=csrf_token]").value;
}

async function post({ keepalive }) {
  const send = () => fetch(form.getAttribute("action"), { method: "POST", body: fields(), keepalive });
  let response = await send();
  if (response.status === 400) {
    await renewToken();
    response = await send();
  }
  return response.json();
}

async function save({ leaving = false } = {}) {
  clearTimeout(timer);
  timer = undefined;
  if (edits === savedEdits || submitted) return;
  const sentEdits = edits;
  const request = ++latestRequest;
  nameNextRevision();
  const answer = await post({ keepalive: leaving && canOutliveThePage(fields()) }).catch(() => null);
  if (request !== latestRequest) return;
  unreachable = !answer;
  if (unreachable) {
    showError("Your text is not saved: the site does not answer, or you are signed out. Keep this page open. It tries again.");
    timer ??= setTimeout(save, RETRY_DELAY);
  } else if (answer.error) {
    showError(answer.error);
  } else {
    savedEdits = sentEdits;
    showSaved(answer);
  }
}

function showError(message) {
  failing = true;
  stateLine.textContent = "";
  if (errorLine.textContent !== message) errorLine.textContent = message;
}

function showSaved(answer) {
  failing = false;
  errorLine.textContent = "";
  if (edits === savedEdits) stateLine.textContent = "All changes are saved.";
  seen.value = answer.revision;
  // A new letter has got its own address, where a reload or Back finds it.
  history.replaceState(null, "", answer.url);
  form.setAttribute("action", answer.url);
}

form.addEventListener("input", ({ target }) => {
  if (["view", "to"].includes(target.name)) return;
  edits += 1;
  submitted = false;
  if (!failing) stateLine.textContent = "Saving…";
  timer ??= setTimeout(save, DELAY);
});

form.addEventListener("submit", async (event) => {
  // Leaving for a site that does not answer would lose the text.
  if (unreachable && edits !== savedEdits) {
    event.preventDefault();
    await save();
    if (!unreachable) form.requestSubmit(event.submitter);
    return;
  }
  submitted = true;
  latestRequest += 1;
  nameNextRevision();
});

// A phone may close a hidden page without any other event.
document.addEventListener("visibilitychange", () => {
  if (document.hidden && timer) save({ leaving: true });
});

addEventListener("beforeunload", (event) => {
  if (edits === savedEdits || submitted) return;
  save({ leaving: true });
  if (failing || !canOutliveThePage(fields())) event.preventDefault();
});
