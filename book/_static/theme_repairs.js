// What the theme and its extensions leave undone.

// The handler of a folded box fails on any click within its title's own markup.
document.addEventListener(
  "click",
  (event) => {
    const title = event.target.closest(".admonition.toggle > .admonition-title");
    if (!title || event.target === title) return;
    event.preventDefault();
    event.stopPropagation();
    title.click();
  },
  { capture: true },
);

// The theme marks a section only as its heading passes by, and so misses every jump.
function markCurrentSection() {
  const links = [...document.querySelectorAll("#pst-page-toc-nav a")];
  const hasBegun = (link) =>
    document.getElementById(decodeURIComponent(link.hash.slice(1)))?.getBoundingClientRect().top <
    0.3 * innerHeight;
  const current = links.findLast(hasBegun);
  for (const link of links) {
    link.classList.toggle("active", link === current);
    link.parentElement.classList.toggle("active", link.parentElement.contains(current ?? null));
    link.ariaCurrent = link === current ? "true" : null;
  }
}
addEventListener("scroll", markCurrentSection, { passive: true });

// A link into a folded box opens it.
function unfoldTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  target?.closest(".toggle-hidden")?.querySelector(".toggle-button").click();
}
addEventListener("DOMContentLoaded", unfoldTarget);
addEventListener("hashchange", unfoldTarget);

// The theme leaves the sidebar as it was on the last page, wherever this one is listed.
function showCurrentPage() {
  const link = document.querySelector(".bd-sidebar-primary a.current");
  if (!link) return;
  const sidebar = link.closest(".bd-sidebar-primary");
  const below = link.getBoundingClientRect().top - sidebar.getBoundingClientRect().top;
  // Not scrollIntoView, which would move the page too.
  if (below < 0 || below > 0.9 * sidebar.clientHeight)
    sidebar.scrollTop += below - sidebar.clientHeight / 2;
}
addEventListener("load", showCurrentPage);

// On a phone the sidebars are drawers, which would stay open over the chosen section.
for (const drawer of document.querySelectorAll("dialog[id$=sidebar-modal]")) {
  drawer.addEventListener("click", (event) => event.target.closest("a") && drawer.close());
  drawer.addEventListener("toggle", showCurrentPage);
}
