// Lets formulas wrap on a narrow screen, which MathJax 3 cannot do by itself.
// This runs before MathJax does.
(() => {
  if (!window.MathJax) return;
  const LONG_INLINE = 14; // symbols; a shorter formula reads better unbroken
  const SCRIPTED = "mjx-msub, mjx-msup, mjx-msubsup";

  /** Move \tag{...} out of the TeX, where it would fix the formula's width. */
  function liftTag(formula) {
    const tex = formula.lastChild;
    const tags = [...tex.textContent.matchAll(/\\tag\{([^}]*)\}/g)];
    if (tags.length !== 1) return;
    tex.textContent = tex.textContent.replace(tags[0][0], "");
    const number = document.createElement("span");
    number.className = "eqno";
    number.textContent = `(${tags[0][1]})`;
    formula.prepend(number);
  }

  /** Sphinx puts a formula with a matrix in a split environment, which cannot wrap. */
  function dropNeedlessSplit(formula) {
    const tex = formula.lastChild;
    tex.textContent = tex.textContent.replace(
      /\\begin\{split\}(.*)\\end\{split\}/s,
      (whole, inner) => {
        const outermost = inner.replace(/\\begin\{(\w+)\}.*?\\end\{\1\}/gs, "");
        return /\\\\|&/.test(outermost) ? whole : inner;
      },
    );
  }

  /** A line could otherwise begin with the comma that follows a formula. */
  function holdPunctuation(formula) {
    const mark = formula.nextSibling?.nodeValue?.match(/^[.,;:?)]+/)?.[0];
    if (!mark) return;
    formula.nextSibling.deleteData(0, mark.length);
    const held = document.createElement("span");
    held.className = "punctuation";
    held.textContent = mark;
    ([...formula.querySelectorAll(".unbroken")].at(-1) ?? formula).append(held);
  }

  /** The character that an atom shows, if it is a single one. */
  function symbol(atom) {
    const glyphs = atom.querySelectorAll("[class^=mjx-c]");
    const code = glyphs.length === 1 && glyphs[0].className.match(/^mjx-c([0-9A-F]+)/);
    return code ? String.fromCodePoint(parseInt(code[1], 16)) : "";
  }
  const opens = (atom) => /[([{⟨]/.test(symbol(atom));
  const closes = (atom) => /[)\]}⟩]/.test(symbol(atom.matches(SCRIPTED) ? atom.firstChild : atom));
  // MathJax marks the space before an atom: 4 around a relation, 3 around + and −.
  const isRelation = (atom) =>
    atom.matches("mjx-mo[space='4']") && !opens(atom) && symbol(atom) !== "|";
  const isSum = (atom) => atom.matches("mjx-mo[space='3']") && /[+−]/.test(symbol(atom));
  const isQuad = (atom) => parseFloat(atom.querySelector(":scope > mjx-mspace")?.style.width) >= 1;
  const isNewFactor = (atom, previous) =>
    (closes(previous) || !previous.matches("mjx-mo")) &&
    (atom.hasAttribute("space") || previous.matches("mjx-mstyle"));

  /** Where a line may end, from the best place to the worst. Depth counts open brackets. */
  const BREAKS = [
    (atom, previous, depth) => !depth && isQuad(previous),
    (atom, previous, depth) => !depth && isRelation(atom),
    (atom, previous, depth) => !depth && (isSum(atom) || symbol(previous) === ","),
    (atom, previous, depth) => !depth && isNewFactor(atom, previous),
    (atom, previous) => isSum(atom) || isRelation(atom) || symbol(previous) === ",",
  ];

  /** Nest the atoms in boxes. A box wraps only if it is wider than a whole line. */
  function nest(atoms, [mayBreak, ...worse]) {
    if (!mayBreak) return atoms;
    const runs = [[]];
    let depth = 0;
    atoms.forEach((atom, i) => {
      if (i && mayBreak(atom, atoms[i - 1], depth)) runs.push([]);
      runs.at(-1).push(atom);
      depth = Math.max(0, depth + opens(atom) - closes(atom));
    });
    return runs.map((run) => {
      const box = document.createElement("span");
      box.className = worse.length ? "may-wrap" : "unbroken";
      box.append(...nest(run, worse));
      return box;
    });
  }

  function allowWrapping(math) {
    if (!math.hasAttribute("display") && math.querySelectorAll("mjx-c").length < LONG_INLINE)
      return;
    math.append(...nest([...math.children], BREAKS));
    math.parentElement.classList.add("wraps");
  }

  /** Tell the style sheet the width of what cannot wrap, so that it can shrink to fit. */
  function allowShrinking(formulas) {
    const widest = (math) =>
      Math.max(...[...math.querySelectorAll(".unbroken")].map((box) => box.offsetWidth));
    const ems = formulas.map((math) => widest(math) / parseFloat(getComputedStyle(math).fontSize));
    formulas.forEach((math, i) => math.style.setProperty("--ems", Math.max(ems[i], 1)));
  }

  /** MathJax makes every formula a Tab stop, which only one that scrolls needs to be. */
  const scrollers = new ResizeObserver((changes) => {
    const scrolling = changes.map(({ target }) => target.scrollWidth > target.clientWidth + 1);
    changes.forEach(({ target }, i) => (target.tabIndex = scrolling[i] ? 0 : -1));
  });

  MathJax.startup = {
    async pageReady() {
      document.querySelectorAll("div.math").forEach(liftTag);
      document.querySelectorAll("div.math").forEach(dropNeedlessSplit);
      await MathJax.startup.defaultPageReady();
      document.querySelectorAll("mjx-container > mjx-math").forEach(allowWrapping);
      document.querySelectorAll("span.math").forEach(holdPunctuation);
      allowShrinking([...document.querySelectorAll("div.math mjx-math")]);
      for (const formula of document.querySelectorAll("mjx-container")) {
        formula.tabIndex = -1;
        if (formula.hasAttribute("display")) scrollers.observe(formula);
      }
      // Typesetting has moved everything, the target of a link included.
      document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
    },
  };
})();
