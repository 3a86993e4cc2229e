// Opens a figure or a slider over the whole window, at a size at which it can be read.
(() => {
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  dialog.setAttribute("aria-label", "Enlarged figure");
  dialog.innerHTML = `<form method="dialog"><span>Drag sideways to see it all.</span>
    <button class="book-button">Close</button></form><div tabindex="0"></div>`;
  document.body.append(dialog);
  addEventListener("popstate", () => dialog.close());

  function open(picture) {
    // The original moves, so that a slider keeps its setting.
    const gap = document.createElement("div");
    gap.style.height = `${picture.offsetHeight}px`;
    picture.replaceWith(gap);
    dialog.lastChild.append(picture);
    // It is a step in the history, so that Back closes it and stays on the page.
    history.pushState("enlarged", "");
    dialog.onclose = () => {
      gap.replaceWith(picture);
      if (history.state === "enlarged") history.back();
    };
    dialog.showModal();
    dialog.lastChild.scrollTo(0, 0);
  }

  for (const picture of document.querySelectorAll(
    "article .itl-slider, article img:not(.itl-slider img)",
  )) {
    const button = document.createElement("button");
    button.className = "book-button enlarge";
    button.textContent = "Enlarge";
    button.onclick = () => open(picture);
    (picture.closest("a") ?? picture).after(button);
    picture.addEventListener("click", (event) => {
      if (!event.target.matches("img")) return;
      event.preventDefault();
      if (dialog.open) dialog.close();
      else open(picture);
    });
  }
})();
