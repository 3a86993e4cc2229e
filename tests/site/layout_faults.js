// What a reader of the page, as it is now laid out, could not see. Run in the browser.
async () => {
  await document.fonts.ready;
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  const article = document.querySelector("article.bd-article");
  const shown = (selector, root = article) =>
    [...root.querySelectorAll(selector)].filter((e) =>
      e.checkVisibility({ visibilityProperty: true }),
    );
  const faults = [];
  const report = (fault, element) =>
    faults.push(`${fault}: ${element.textContent.trim().slice(0, 60)}`);
  const ancestors = (e) => (e === document.body ? [] : [e, ...ancestors(e.parentElement)]);
  const clips = (e) =>
    getComputedStyle(e).overflowX !== "visible" && getComputedStyle(e).display !== "inline";
  const across = (box, frame) => box.left >= frame.left - 1 && box.right <= frame.right + 1;
  // With a pixel to spare, since the bar of a ⊤ is no thicker than that.
  const down = (box, frame) => box.top >= frame.top + 1 && box.bottom <= frame.bottom - 1;
  const column = article.getBoundingClientRect();

  function lightness(colour) {
    const [red, green, blue] = colour.match(/[\d.]+/g);
    return (0.3 * red + 0.6 * green + 0.1 * blue) / 255;
  }
  function checkContrast(element) {
    const backgrounds = [...ancestors(element), document.body].map(
      (e) => getComputedStyle(e).backgroundColor,
    );
    const behind = backgrounds.find((colour) => colour.startsWith("rgb("));
    if (Math.abs(lightness(getComputedStyle(element).color) - lightness(behind)) < 0.35)
      report("faint", element);
  }

  for (const formula of shown("mjx-container")) {
    const symbols = [
      ...formula.querySelectorAll("mjx-c:not(mjx-stretchy-v *, mjx-stretchy-h *, mjx-labels *)"),
    ];
    const boxes = symbols.map((symbol) => symbol.getBoundingClientRect());
    const clippers = ancestors(formula).filter(clips);
    const frames = [column, ...clippers.map((e) => e.getBoundingClientRect())];
    const inView = (box) => frames.every((frame) => across(box, frame));
    const scroller = clippers.find((e) => e.scrollWidth > e.clientWidth + 1);
    const style = scroller && getComputedStyle(scroller);
    if (formula.tabIndex >= 0 !== (scroller === formula)) report("wrong as a Tab stop", formula);
    if (!boxes.length) continue;
    const after = formula.nextSibling ?? formula.parentElement.nextSibling;
    if (/^[.,;:]/.test(after?.textContent ?? "")) {
      const mark = new Range();
      mark.setStart(after, 0);
      mark.setEnd(after, 1);
      if (mark.getBoundingClientRect().right < boxes.at(-1).left)
        report("punctuation opens a line after", formula);
    }
    if (!inView(boxes[0]) || boxes.some((box) => box.left < column.left - 1))
      report("formula starts out of view", formula);
    else if (boxes.some((box) => !frames.slice(1).every((frame) => down(box, frame))))
      report("formula clipped above or below", formula);
    else if (!boxes.every(inView)) {
      if (style?.overflowX !== "auto") report("formula cut", formula);
      else if (style.boxShadow === "none") report("formula scrolls with no sign", formula);
    }
    checkContrast(formula);
  }

  for (const table of shown("table")) {
    const frame = table.parentElement.getBoundingClientRect();
    const hidden = shown("td, th", table).find((cell) => {
      const box = cell.getBoundingClientRect();
      return !across(box, frame) || !across(box, column) || cell.scrollWidth > cell.clientWidth + 1;
    });
    if (hidden) report("table hides a cell", hidden);
    shown("td", table)
      .slice(0, 2 * table.rows[0].cells.length)
      .forEach(checkContrast);
  }

  for (const code of shown("pre, dt.sig")) {
    if (code.scrollWidth > code.clientWidth + 1 || !across(code.getBoundingClientRect(), column))
      report("code cut", code);
  }
  for (const name of shown(".field-list dt > strong")) {
    const line = parseFloat(getComputedStyle(name).lineHeight);
    if (/^\w{1,24}$/.test(name.textContent) && name.offsetHeight > 1.5 * line)
      report("name broken", name);
  }
  for (const picture of shown("img, svg, canvas")) {
    if (!picture.matches("svg svg") && !across(picture.getBoundingClientRect(), column))
      report("picture cut", picture.parentElement);
  }
  for (const { filter, backgroundColor } of shown("img").map((image) => getComputedStyle(image))) {
    if (`${filter} ${backgroundColor}` !== "none rgb(255, 255, 255)")
      faults.push("a figure has lost its colours");
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  return faults;
};
