"use strict";

const views = [...document.querySelectorAll("[data-view]")];
const reportTitle = document.title;
const panels = new Map(); // By template. A panel is kept once it is drawn, so that Back finds it as it was left.
const places = new Map(); // By entry of the history: how far it was scrolled, and what had the focus.
let entry, focused;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // A damaged link.
  }
}

// The address is #view, or #view/id.
function show() {
  const [, name, choice] = location.hash.match(/^#?([^/]*)\/?(.*)$/s);
  const shown = views.find((view) => view.dataset.view === name) ?? views[0];
  const tabs = document.querySelectorAll("nav a");
  views.forEach((view, position) => {
    view.hidden = view !== shown;
    tabs[position].ariaCurrent = view.hidden ? null : "page";
  });
  const known = shown.dataset.view === name;
  const { label, missing } = shown.querySelector("select") ? showChoice(shown, known ? decoded(choice) : "") : {};
  const notice = document.querySelector("#missing");
  const unknown = name && !known ? `page “${decoded(name)}”` : missing;
  notice.hidden = !unknown;
  notice.textContent = unknown ? `This report has no ${unknown}. The link may be damaged, or from another report.` : "";
  document.title = [label, tabs[views.indexOf(shown)].textContent, reportTitle].filter(Boolean).join(" · ");
  shown.querySelectorAll(".long").forEach(trim);
  for (const chart of shown.querySelectorAll("[data-chart]")) {
    const { data, layout } = JSON.parse(chart.dataset.chart);
    Plotly.newPlot(chart, data, layout, { displayModeBar: false, responsive: true });
  }
  return shown;
}

function showChoice(view, id) {
  const select = view.querySelector("select");
  const index = view.querySelector(".index");
  const options = [...select.options].slice(1);
  let position = options.findIndex((option) => decoded(option.value) === id);
  if (!id && !index && options.length) {
    position = 0;
    history.replaceState(history.state, "", `#${view.dataset.view}/${options[0].value}`);
  }
  select.selectedIndex = position + 1;
  if (index) index.hidden = position >= 0;
  const template = view.querySelectorAll(":scope > template")[position];
  if (template && !panels.has(template)) panels.set(template, [...template.content.cloneNode(true).children]);
  view.querySelector(".panel").replaceChildren(...(panels.get(template) ?? []));
  return { label: options[position]?.text, missing: id && position < 0 && `${view.dataset.view} “${id}”` };
}

function arrive() {
  const first = entry === undefined;
  if (!first) places.set(entry, { top: scrollY, focused });
  entry = history.state ?? `${Date.now()}/${Math.random()}`;
  history.replaceState(entry, "");
  const shown = show();
  const place = places.get(entry);
  if (place) {
    place.focused?.focus({ preventScroll: true });
    scrollTo(0, place.top);
  } else if (!first) {
    // Someone who is leafing with the picker keeps it.
    if (!shown.querySelector(".picker")?.contains(document.activeElement)) shown.focus({ preventScroll: true });
    scrollTo(0, Math.min(scrollY, document.querySelector("header").offsetHeight));
  }
}

function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
}

function trim(table) {
  const typed = table.querySelector("input")?.value.trim() ?? "";
  const wanted = folded(typed);
  const first = Number(table.dataset.first);
  let matches = 0;
  for (const row of table.querySelectorAll(":scope > .scroll > table > tbody > tr, :scope > .scroll > ol > li")) {
    row.hidden = wanted !== "" && !namesOf(row).some((name) => name.includes(wanted));
    row.classList.toggle("beyond", !row.hidden && ++matches > first);
  }
  const button = table.querySelector(":scope > [data-all]");
  if (button) button.hidden = matches <= first;
  const status = table.querySelector(":scope > [role=status]");
  if (status) status.textContent = wanted && !matches ? `Nothing matches “${typed}”.` : "";
}

function namesOf(row) {
  const link = row.querySelector("a");
  const id = decoded(link?.hash.replace(/^[^/]*\//, "") ?? "");
  return [(link ?? row.firstElementChild).textContent, id].map(folded);
}

function openMatch(input) {
  const wanted = folded(input.value);
  const rows = [...input.closest(".long").querySelectorAll("tbody tr:not([hidden])")];
  const link = (rows.find((row) => namesOf(row).includes(wanted)) ?? rows[0])?.querySelector("a");
  if (wanted && link) location.hash = link.hash;
}

function choose(view, option) {
  location.hash = option.value ? `${view.dataset.view}/${option.value}` : view.dataset.view;
}

function step(view, by) {
  const { options, selectedIndex, length } = view.querySelector("select");
  const position = selectedIndex + by;
  choose(view, options[position < 1 ? length - 1 : position < length ? position : 1]);
}

function showAll(table) {
  const next = table.querySelector(".beyond a");
  table.dataset.first = Infinity;
  trim(table);
  next?.focus({ preventScroll: true });
}

document.addEventListener("focusin", ({ target }) => {
  focused = target;
  // A table's head may stick to the top, where the browser does not know to keep clear of it.
  const head = target.closest("tbody")?.parentElement.tHead;
  const covered = head ? head.getBoundingClientRect().bottom - target.getBoundingClientRect().top : 0;
  if (covered > 0) scrollBy(0, -covered - target.offsetHeight);
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("select")) choose(target.closest("[data-view]"), target.selectedOptions[0]);
});
document.addEventListener("input", ({ target }) => {
  if (target.matches(".long input")) trim(target.closest(".long"));
});
document.addEventListener("keydown", ({ target, key }) => {
  if (key === "Enter" && target.matches(".long input")) openMatch(target);
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-step]")) step(target.closest("[data-view]"), Number(target.dataset.step));
  if (target.matches("[data-all]")) showAll(target.closest(".long"));
});
history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
arrive();
