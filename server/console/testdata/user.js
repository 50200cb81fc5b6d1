// What a browser test knows of a page: it finds things by what they say, as a person does.
({
  shown: (element) => element.checkVisibility() && !element.closest("[aria-hidden]"),

  // find returns the one link, button or input with that name, in the row that has some text if one is given.
  find(name, row) {
    const within = document.querySelector("dialog[open]") ?? document;
    const names = (e) => [e.ariaLabel, e.labels?.[0]?.textContent, e.matches("a, button, summary") && (e.querySelector("text") ?? e).textContent];
    const found = [...within.querySelectorAll("a, button, summary, input, select, textarea")].filter((e) =>
      this.shown(e) && names(e).some((text) => text && text.trim() === name) && (!row || e.closest("tr, li")?.innerText.includes(row)));
    const inMain = found.filter((e) => e.closest("main"));
    const best = inMain.length ? inMain : found;
    if (best.length !== 1) throw new Error(`${best.length} things are called "${name}" in:\n${document.body.innerText}`);
    return best[0];
  },

  // aim returns where to click, and notes whether that will bring another page.
  aim(name, row, stays) {
    const e = this.find(name, row);
    e.scrollIntoView({block: "center", inline: "center"});
    const submits = e.type === "submit" && e.formMethod !== "dialog";
    if (!stays && (submits || e.matches("a"))) document.querySelector("main").firstElementChild.leaving = true;
    const box = e.getClientRects()[0];
    return [box.x + box.width / 2, box.y + box.height / 2];
  },

  settled: () => document.readyState === "complete" && !document.querySelector("main")?.firstElementChild.leaving,

  // clear readies an input for typing, and returns false after setting one that takes no plain keys.
  clear(name, value) {
    const e = this.find(name);
    e.focus();
    if (e.matches("select")) {
      const option = [...e.options].find((o) => o.text === value);
      if (!option) throw new Error(`"${name}" has no choice "${value}"`);
      option.selected = true;
    } else {
      e.value = e.type.startsWith("date") ? value : "";
    }
    e.dispatchEvent(new Event("change", {bubbles: true}));
    return !e.matches("select") && !e.type.startsWith("date");
  },

  notes(name) {
    return document.getElementById(this.find(name).getAttribute("aria-describedby"))?.innerText ?? "";
  },

  // flaws lists what no page may have.
  flaws() {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const ids = all("[id]").map((e) => e.id);
    return [
      ...all("input:not([type=hidden]), select, textarea").filter((e) => !e.labels.length && !e.ariaLabel).map((e) => "no label: " + e.name),
      ...all("a, button").filter((e) => this.shown(e) && !e.textContent.trim() && !e.ariaLabel).map((e) => "no name: " + e.outerHTML),
      ...ids.filter((id, i) => ids.indexOf(id) !== i).map((id) => "repeated id: " + id),
      ...all("b#x").map(() => "text has become markup"),
      ...(all("h1").length === 1 ? [] : ["not one h1"]),
      ...(document.documentElement.scrollWidth > document.documentElement.clientWidth ? ["wider than the screen"] : []),
    ];
  },
})
