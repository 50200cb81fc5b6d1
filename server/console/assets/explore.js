// The answer follows the question as it is edited, and the address follows both. Without this script, Run does the same.
let latest, timer;

async function ask(form, changed) {
  const address = (latest = form.action + "?" + new URLSearchParams(new FormData(form)));
  document.querySelector("#answer").ariaBusy = "true";
  const reply = await fetch(address).catch(() => null);
  const page = new DOMParser().parseFromString((await reply?.text().catch(() => "")) ?? "", "text/html");
  if (address !== latest) return;
  const answer = page.querySelector("#answer");
  if (!answer) return location.assign(address);
  document.querySelector("#answer").replaceWith(answer);
  document.querySelector("#announced").textContent = answer.querySelector("[data-announce]")?.textContent ?? "";
  history.replaceState(null, "", reply.url);
  // A release has its own measures and columns.
  if (changed.name === "release") {
    form.replaceWith(page.querySelector("form.question"));
    document.querySelector("form.question").elements.release.focus();
  }
}

// Each list ends in a blank row.
function addBlankRow(select) {
  const row = select.closest(".choice");
  if (!row || row.nextElementSibling || select !== row.querySelector("select") || !select.value) return;
  const blank = row.cloneNode(true);
  for (const input of blank.querySelectorAll("select, input")) {
    input.ariaLabel = input.ariaLabel.replace(/\d+$/, (n) => Number(n) + 1);
    if (input.matches("select")) input.selectedIndex = 0;
    else input.value = "";
  }
  row.after(blank);
}

addEventListener("input", ({target}) => {
  const form = target.closest("form.question");
  if (!form) return;
  addBlankRow(target);
  latest = null;
  clearTimeout(timer);
  timer = setTimeout(ask, target.type === "text" ? 500 : 150, form, target);
});
