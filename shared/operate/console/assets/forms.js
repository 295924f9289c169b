// Sends forms without leaving the page, so that no refusal or failure loses what was typed.
"use strict";

// The second click of a double click would land on whatever the first one has brought up.
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("a, button, .tick") && event.preventDefault(), true);

// What was typed is kept in the history entry, where it outlasts Back and a reload. An answer to a question is not, nor is a secret.
const fields = () => all('#sheet :is(input, textarea):not([type="hidden"], [type="radio"], #accept, #secret)');
addEventListener("pagehide", () => byId("secret") && (byId("secret").value = ""));
const propertyOf = (field) => (field.type === "checkbox" ? "checked" : "value");

// A preview and its questions hold only for the values that they were made for.
function edited() {
  byId("questions")?.remove();
  if (byId("preview")) byId("go")?.remove();
}

document.addEventListener("input", ({ target }) => {
  if (!fields().includes(target)) return;
  history.replaceState(Object.fromEntries(fields().map((field) => [field.name, field[propertyOf(field)]])), "");
  edited();
});

for (const field of fields()) {
  const kept = history.state?.[field.name];
  if (kept === undefined || kept === field[propertyOf(field)]) continue;
  field[propertyOf(field)] = kept;
  edited();
}

// A page that Back brings out of the browser's cache has old news, and forms that count as sent.
let shownPath = location.pathname;
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("popstate", () => location.pathname !== shownPath && location.reload());

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy === "true") return;
  form.ariaBusy = true;
  byId("unsent").hidden = true;
  try {
    await send(form, event.submitter);
  } catch (failure) {
    byId("unsent").textContent = failure.cause ?? "No answer came, so this may not have been done. Check that ferry ui is running, and try again: it will not be done twice.";
    byId("unsent").hidden = false;
  }
  form.ariaBusy = null;
});

async function send(form, button) {
  const reply = await fetch(form.action, { method: "POST", headers: { "Sent-By": "script" }, body: new URLSearchParams(new FormData(form, button)) });
  if (reply.headers.has("Location")) return location.assign(reply.headers.get("Location"));
  const text = await reply.text();
  const page = parse(text);
  if (!page.querySelector("main")) throw new Error("refused", { cause: text });
  if (form !== byId("sheet")) {
    history.pushState(null, "", form.action); // A button that acts at once has met a question or a refusal.
    shownPath = location.pathname;
  }
  patch(page);
  (byId("refusal") ?? byId("questions"))?.scrollIntoView({ block: "nearest" });
}
