// Searches the passages of search_passages.py with lunr, in place of Sphinx's search.
(() => {
  const MOST_RESULTS = 40;
  const SNIPPET_WORDS = 36;
  const WORD = /(?:non-|semi-)?[\p{Letter}\p{Number}_]+(?:\.\d+)*/giu;
  // These rewrite the book and the query alike, so a word that is caught in error is still found.
  const SPELLINGS = [
    [/[\p{Mark}-]/gu, ""],
    [/oe/g, "o"], // Loewner and Löwner
    [/(?<=\w{2}[iy])s(?=e|ing|ab|ation)/, "z"],
    [/(?<=\w{3})our/, "or"],
    [/(?<=\w{2}[bt])r(?:e|(?=ed|ing))(?=s?$|ed$|ing$)/, "er"],
    [/(?<=\w{2}og)ue(?=s?$)/, ""],
    [/(?<=lic|def|off|pret)enc/, "ens"],
    [/(?<=judg|acknowledg)ement/, "ment"],
    [/^practiz/, "practic"],
    [/^learnt$/, "learned"],
    [/^spelt$/, "spelled"],
    [/^disk/, "disc"],
    [/^grey/, "gray"],
    [/^artef/, "artif"],
    [/^programme(?=s?$)/, "program"],
    [/matrices$/, "matrix"],
  ];
  const stems = new Map();

  /** The form in which words are compared: no case, accent, national spelling or ending. */
  function stem(word) {
    if (!stems.has(word)) {
      const plain = SPELLINGS.reduce(
        (w, rule) => w.replace(...rule),
        word.toLowerCase().normalize("NFD"),
      );
      stems.set(word, String(lunr.stemmer(new lunr.Token(plain))));
    }
    return stems.get(word);
  }
  const stemsOf = (text) => (text.match(WORD) ?? []).map(stem);
  const placesOf = (phrase, words) =>
    [...words.keys()].filter((i) => phrase.every((term, k) => words[i + k] === term));

  /** lunr knows no phrases, so the one that is sought is indexed as one more word. */
  function indexFor(phrase) {
    const terms = (text) => {
      const words = stemsOf(text);
      const places = phrase.length > 1 ? placesOf(phrase, words) : [];
      // A word that cannot match adds only to the length, which makes indexing quick.
      const kept = words.map((word) => (phrase.some((term) => term[0] === word[0]) ? word : "·"));
      return [...kept, ...places.map(() => phrase.join(" "))];
    };
    return lunr(function () {
      this.pipeline.reset();
      this.searchPipeline.reset();
      this.field("title", { boost: 2 });
      this.field("text");
      this.field("page", { boost: 0.3 });
      PASSAGES.forEach(({ address, title, names, text, page }, id) => {
        const heading = terms(
          [...new Set([title, ...names].join(" ").toLowerCase().match(WORD))].join(" "),
        );
        const boost = address.includes("/reference/")
          ? 0.5
          : title.startsWith("Definition")
            ? 1.5
            : 1;
        this.add({ id, title: heading, text: terms(text), page: terms(page) }, { boost });
      });
    });
  }

  /** The passages that have every word, or else its beginning, or else all but a letter of it. */
  function rank(query) {
    const phrase = stemsOf(query);
    const telling = (query.match(WORD) ?? []).filter((word) =>
      lunr.stopWordFilter(word.toLowerCase()),
    );
    const needed = telling.length ? telling.map(stem) : phrase;
    const index = indexFor(phrase);
    for (const leniency of [{}, { wildcard: lunr.Query.wildcard.TRAILING }, { editDistance: 1 }]) {
      const hits = index.query((q) => {
        q.term(needed, { presence: lunr.Query.presence.REQUIRED, ...leniency });
        q.term(phrase.join(" "));
      });
      if (hits.length) return hits;
    }
    return [];
  }

  function snippet(text, phrase, terms) {
    const words = [...text.matchAll(WORD)];
    const stemmed = stemsOf(text);
    const hit = placesOf(phrase, stemmed)[0] ?? stemmed.findIndex((word) => terms.has(word));
    const first = hit < SNIPPET_WORDS / 2 ? 0 : hit - 10;
    const paragraph = document.createElement("p");
    paragraph.className = "context";
    if (first) paragraph.append("… ");
    words.slice(first, first + SNIPPET_WORDS).forEach(({ 0: word, index }, k) => {
      const shown = document.createElement(terms.has(stemmed[first + k]) ? "mark" : "span");
      shown.textContent = word;
      paragraph.append(shown, text.slice(index + word.length, words[first + k + 1]?.index));
    });
    if (first + SNIPPET_WORDS < words.length) paragraph.append("…");
    return paragraph;
  }

  Search.query = (query) => {
    const phrase = stemsOf(query);
    const hits = phrase.length ? rank(query) : [];
    const terms = new Set(hits.flatMap((hit) => Object.keys(hit.matchData.metadata)));
    // What the query names comes first, such as a term's definition or "Theorem 3.1".
    const isNamed = ({ names }) => names.some((name) => `${stemsOf(name)}` === `${phrase}`);
    const named = PASSAGES.filter(isNamed);
    const ranked = hits.map((hit) => PASSAGES[hit.ref]);
    // A function that is called by a plain word, such as "entropy", follows the best passage.
    const functions = PASSAGES.filter(({ title }) => title.endsWith(`.${query.trim()}`));
    const found = [
      ...new Set([...(named.length ? named : ranked.slice(0, 1)), ...functions, ...ranked]),
    ];
    for (const { address, page, title, text } of found.slice(0, MOST_RESULTS)) {
      const item = Search.output.appendChild(document.createElement("li"));
      item.innerHTML = "<a></a> <small></small>";
      Object.assign(item.firstChild, { href: address, textContent: title });
      item.lastChild.textContent = page === title ? "" : page;
      item.append(snippet(text, phrase, terms));
    }
    Search.stopPulse();
    Search.title.textContent = "Search results";
    Search.status.textContent =
      found.length > MOST_RESULTS
        ? `The best ${MOST_RESULTS} of ${found.length} passages.`
        : `${found.length || "No"} ${found.length === 1 ? "passage" : "passages"} found.`;
  };
})();
