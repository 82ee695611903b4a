// Finding examples by their words, and marking where they matched.

// A letter or sign that Unicode does not decompose, with what people type for it.
const SPELLINGS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", þ: "th", æ: "ae", œ: "oe", ς: "σ", "⁄": "/" };
const SPELT = new RegExp(`[${Object.keys(SPELLINGS).join("")}]`, "g");
// Elsewhere a mark makes another letter, as in й or का, and so it counts.
const ACCENTS = /([\p{sc=Latin}\p{sc=Greek}\p{sc=Hebrew}\p{sc=Arabic}е])\p{M}+|(\p{sc=Cyrillic})[\u0300\u0301]/gu;

// Without letter case, accents and typography. Going through capitals makes ß ss, and ı i.
function folded(text) {
  if (/^[ -_a-~]*$/.test(text)) return text.toLowerCase();
  return text
    .replace(/[‘’‚‛‹›′ʼʻ´`]/g, "'")
    .replace(/[“”„‟«»″]/g, '"')
    .normalize("NFKD")
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replace(/[\p{Pd}−]/gu, "-")
    .replace(/[\p{Default_Ignorable_Code_Point}\u0640]/gu, "")
    .replace(ACCENTS, "$1$2")
    .replace(SPELT, (letter) => SPELLINGS[letter])
    .normalize("NFC");
}

const wordsOf = (query) => folded(query).split(/\s+/).filter(Boolean);

const searchable = {
  texts: data.texts.map((texts) => folded(texts.flat(2).join(" "))),
  ids: data.examples.map(({ id }) => folded(id)),
  questions: data.examples.map(({ question, answers, missing }) => folded([question?.[1], answers, missing].join(" "))),
};

// The indices of the examples that have every word. The one whose id is the query comes first.
function search(query) {
  const words = wordsOf(query);
  const found = [...data.examples.keys()].filter((i) => {
    const fields = [searchable.ids[i], searchable.questions[i], searchable.texts[data.examples[i].text]];
    return words.every((word) => fields.some((field) => field.includes(word)));
  });
  const wanted = query.trim();
  const foldedId = folded(wanted);
  const rank = (i) => (data.examples[i].id === wanted ? 0 : searchable.ids[i] === foldedId ? 1 : 2);
  return found.sort((a, b) => rank(a) - rank(b));
}

// Folding changes lengths. So each place in the folded text has the start and the end of the letter that it came from.
function foldedWithPlaces(text) {
  const places = [];
  let plain = "";
  for (const { 0: letter, index } of text.matchAll(/\P{M}\p{M}*/gu)) {
    plain += folded(letter);
    while (places.length < plain.length) places.push([index, index + letter.length]);
  }
  return { plain, places };
}

// The text as nodes, with each match of the words marked.
function withMatches(original, words) {
  if (!words.some((word) => folded(original).includes(word))) return original;
  const text = original.normalize("NFC");
  const { plain, places } = foldedWithPlaces(text);
  const ranges = [];
  for (const word of words) {
    for (let at = plain.indexOf(word); at >= 0; at = plain.indexOf(word, at + word.length)) {
      ranges.push([places[at][0], places[at + word.length - 1][1]]);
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
