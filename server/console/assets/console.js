"use strict";

async function fetchPage(address) {
  const reply = await fetch(address);
  if (!reply.ok || reply.redirected) throw new Error("the page has moved or failed");
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// A link marked data-swap keeps this page in view until the next is ready.
async function swap(address) {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  try {
    const page = await fetchPage(address);
    main.replaceChildren(...page.querySelector("main").childNodes);
    history.pushState({swapped: true}, "", address);
    (main.querySelector("[rel=next]") ?? main).focus({preventScroll: true});
    main.querySelector(".scroll")?.scrollIntoView({block: "nearest"});
  } catch {
    location.assign(address);
  } finally {
    main.ariaBusy = null;
  }
}

let shown = location.search;
addEventListener("popstate", () => location.search !== shown && location.reload());

addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-swap]");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    await swap(link.href);
    shown = location.search;
  }
  event.target.closest("[data-opens]")?.nextElementSibling.showModal();
});

// An element marked data-poll="ADDRESS" is drawn again until its work ends, and then the page is.
async function poll() {
  const old = document.querySelector("[data-poll]");
  if (!old) return;
  const page = await fetchPage(old.dataset.poll).catch(() => null);
  const fresh = page?.querySelector("[data-poll]");
  if (page && !fresh) return location.replace(old.dataset.poll);
  if (fresh && fresh.textContent !== old.textContent) {
    const focused = old.contains(document.activeElement);
    old.replaceWith(fresh);
    if (focused) fresh.querySelector("button")?.focus();
  }
  setTimeout(poll, page ? 700 : 5000);
}
setTimeout(poll, 300);

// An output marked data-name-of="INPUT" shows the id that the typed name will get.
addEventListener("input", async ({target}) => {
  const output = target.form?.querySelector(`[data-name-of="${CSS.escape(target.name)}"]`);
  if (!output) return;
  const text = target.value;
  const reply = await fetch("/console/name?" + new URLSearchParams({text}));
  const name = await reply.text();
  if (reply.ok && !reply.redirected && target.value === text) output.value = name;
});

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("textarea")?.form.requestSubmit();
});

// After rows are added, moved or removed, the form is where it was.
addEventListener("submit", ({submitter}) => {
  if (submitter?.getAttribute("formaction")?.includes("do=arrange")) sessionStorage.arranged = JSON.stringify([scrollY, submitter.name, submitter.value]);
});
if (sessionStorage.arranged) {
  const [top, name, value] = JSON.parse(sessionStorage.arranged);
  delete sessionStorage.arranged;
  scrollTo({top});
  const rows = document.querySelectorAll(`tr:has([name^="${CSS.escape(value.replace(/\[\d+\]$/, ""))}["])`);
  const row = name === "add" ? rows.length : Number(value.match(/(\d+)\]$/)[1]) - 1;
  rows[Math.max(0, Math.min(row, rows.length - 1))]?.querySelector("input:not([type=hidden]), select, textarea")?.focus({preventScroll: true});
}

// Back from a plan opens the draft that the editor's form became, so that planning again makes no second one.
addEventListener("submit", ({target, submitter}) => {
  if (!target.matches(".editor") || !submitter?.getAttribute("formaction")?.includes("do=plan")) return;
  sessionStorage.planning = "planned " + Math.random();
  history.replaceState({planned: sessionStorage.planning}, "");
});
addEventListener("pageshow", () => {
  const {planning} = sessionStorage;
  delete sessionStorage.planning;
  if (planning && location.pathname.includes("/review/")) sessionStorage[planning] = location.search;
  const query = sessionStorage[history.state?.planned];
  if (!query) return;
  history.replaceState(null, "", location.pathname + query);
  location.reload();
});

// A graph that is wider than the screen opens on its own table.
const centre = document.querySelector(".graph [aria-current]");
if (centre) {
  const frame = centre.closest(".scroll");
  const [box, view] = [centre, frame].map((element) => element.getBoundingClientRect());
  if (box.right > view.right) frame.scrollLeft += box.left + box.width / 2 - view.left - view.width / 2;
}

// A sign-in link waits for a click, so that no preview uses it up. The demo's, on this machine, need not.
if (location.hash === "#now" && location.hostname === "127.0.0.1") document.querySelector("form[action*='do=link']")?.submit();

document.querySelector("[aria-invalid]")?.focus();
