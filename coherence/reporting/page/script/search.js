// Finding examples by their words, and marking where they matched.

// Both foldings keep a text's length, so a match's position holds in the original.
const withoutCase = (text) => text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");
const withoutLatinAccents = (text) =>
  text.replace(/[\u00c0-\u024f\u1e00-\u1eff]/g, (letter) => letter.normalize("NFD")[0]);

function folded(text) {
  const exact = withoutCase(text.normalize("NFC"));
  return { exact, plain: withoutLatinAccents(exact) };
}

// A word typed with no accents finds "café" too. In other scripts a mark makes another letter, so it counts.
function wordsOf(query) {
  const words = folded(query).exact.split(/\s+/).filter(Boolean);
  return words.map((text) => ({ text, form: /^[ -~]+$/.test(text) ? "plain" : "exact" }));
}

const searchable = {
  texts: data.texts.map((texts) => folded(texts.flat(2).join(" "))),
  ids: data.examples.map(({ id }) => folded(id)),
  questions: data.examples.map(({ question, answers }) => folded([question?.[1], answers].join(" "))),
};

// The indices of the examples that have every word. The one whose id is the query comes first.
function search(query) {
  const words = wordsOf(query);
  const found = [...data.examples.keys()].filter((i) => {
    const fields = [searchable.ids[i], searchable.questions[i], searchable.texts[data.examples[i].text]];
    return words.every(({ text, form }) => fields.some((field) => field[form].includes(text)));
  });
  const wanted = query.trim();
  const foldedId = folded(wanted).exact;
  const rank = (i) => (data.examples[i].id === wanted ? 0 : searchable.ids[i].exact === foldedId ? 1 : 2);
  return found.sort((a, b) => rank(a) - rank(b));
}

// The text as nodes, with each match of the words marked.
function withMatches(original, words) {
  if (!words.length) return original;
  const text = original.normalize("NFC");
  const forms = folded(text);
  const ranges = [];
  for (const { text: word, form } of words) {
    for (let at = forms[form].indexOf(word); at >= 0; at = forms[form].indexOf(word, at + word.length)) {
      let end = at + word.length;
      while (/\p{M}/u.test(text.charAt(end))) end++; // a letter is not parted from its marks
      ranges.push([at, end]);
    }
  }
  const nodes = [];
  let done = 0;
  for (const [start, end] of ranges.sort((a, b) => a[0] - b[0])) {
    if (end <= done) continue;
    nodes.push(text.slice(done, start), html("span", { class: "match" }, text.slice(Math.max(start, done), end)));
    done = end;
  }
  return [...nodes, text.slice(done)];
}
