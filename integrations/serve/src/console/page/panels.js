// Tabs, and the list of past conversations.

import { button, make } from "./dom.js";

/**
 * Makes a tab list work by mouse and by arrow keys.
 * @param {HTMLElement} list
 * @param {(panel: string, isSelected: boolean) => void} show
 * @returns {(panel: string) => void} Selects the tab of a panel.
 */
export function tabs(list, show) {
  const all = [...list.querySelectorAll("button")];
  const panelOf = (/** @type {Element} */ tab) => tab.getAttribute("aria-controls") ?? "";
  const select = (/** @type {string} */ panel) => {
    for (const tab of all) {
      const isSelected = panelOf(tab) === panel;
      tab.ariaSelected = String(isSelected);
      tab.tabIndex = isSelected ? 0 : -1;
      show(panelOf(tab), isSelected);
    }
  };
  for (const tab of all) {
    tab.addEventListener("click", () => select(panelOf(tab)));
    tab.addEventListener("keydown", ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!step) return;
      const visible = all.filter((other) => !other.hidden);
      const next = visible.at((visible.indexOf(tab) + step) % visible.length);
      next?.focus();
      next?.click();
    });
  }
  return select;
}

/** @type {(listing: Listing, isCurrent: boolean, remove: () => void) => HTMLElement} */
export const pastConversation = ({ id, title, updated }, isCurrent, remove) => {
  const name = title || "Untitled";
  const when = new Date(updated).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const link = make("a", "", make("span", "title", name), make("span", "muted", when));
  link.href = `#chat=${encodeURIComponent(id)}`;
  if (isCurrent) link.ariaCurrent = "page";
  const cross = button("×", "quiet", () => confirm(`Delete “${name}”?`) && remove());
  cross.ariaLabel = `Delete ${name}`;
  return make("li", "", link, cross);
};
