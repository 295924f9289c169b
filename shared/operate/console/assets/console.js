// Keeps a page fresh by fetching it again and patching what has changed.
"use strict";

const main = document.querySelector("main");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// patch makes the page like another, but leaves alone what the reader has opened, typed, selected or scrolled to.
function patch(page) {
  const restore = [keepSelection(), ...all("main [id]").map(keepScroll)];
  document.title = page.title;
  byId("asof").textContent = page.getElementById("asof").textContent;
  Idiomorph.morph(main, page.querySelector("main"), {
    ignoreActiveValue: document.activeElement.matches("#search, textarea"),
    callbacks: {
      beforeNodeMorphed: (node) => node.id !== "secret", // No page has its value.
      beforeAttributeUpdated: (name, element) => name !== "open" && name !== "hidden" && element.id !== "search",
    },
  });
  filter();
  for (const step of restore) step?.();
}

// A node that is moved, or whose text grows, loses its selection and its scroll. These two return what puts them back.
function keepSelection() {
  const { isCollapsed, anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
  const has = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  if (isCollapsed) return;
  return () => has(anchorNode, anchorOffset) && has(focusNode, focusOffset) && getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
}

function keepScroll(element) {
  const { scrollTop, scrollHeight } = element;
  if (!scrollTop) return;
  return () => (element.scrollTop = scrollTop > 0 ? scrollTop : scrollTop + scrollHeight - element.scrollHeight); // The log scrolls from its end.
}

let timer;
function schedule(took = 0) {
  const seconds = Number(main.dataset.refresh);
  clearTimeout(timer);
  if (seconds) timer = setTimeout(refresh, Math.max(seconds * 1000, 4 * took));
}

async function refresh() {
  const wanted = () => Number(main.dataset.refresh) && !document.querySelector('[aria-busy="true"]');
  if (document.hidden) return; // Each refresh reads the deployment, which costs a little.
  const began = performance.now();
  if (wanted()) {
    try {
      const reply = await fetch(location.href);
      const page = parse(await reply.text());
      byId("stale").hidden = reply.ok;
      if (reply.ok && wanted()) patch(page);
    } catch {
      byId("stale").hidden = false;
    }
  }
  schedule(performance.now() - began);
}

document.addEventListener("visibilitychange", refresh);
schedule();
