// Sphinx finds a page only if it has every word of the query, and a pasted error message always
// has words of its own. So first look for the messages that the pages explain (messages.js).

function wordPairs(text) {
  // Chinese has no spaces, so each of its characters counts as a word.
  const words = text.toLowerCase().match(/[a-z]+|[\u4e00-\u9fff]/g) ?? [];
  return new Set(words.slice(1).map((word, index) => `${words[index]} ${word}`));
}

function explaining(query) {
  const asked = wordPairs(query);
  const results = [];
  for (const { page, title, anchor, message, cure } of KNOWN_MESSAGES) {
    const pairs = wordPairs(message);
    const shared = [...pairs].filter((pair) => asked.has(pair)).length;
    // Either can be a part of the other: a whole traceback, or the start of a long message.
    const share = shared / (shared >= 3 ? Math.min(pairs.size, asked.size) : pairs.size);
    // A table's row gives the cure, so it comes before a cell that only shows the error.
    const score = (cure === message ? 100 : 200) + share * shared;
    if (share >= 0.6) results.push([page, title, anchor, cure, score, "", "text"]);
  }
  return results.sort((one, other) => one[4] - other[4]).slice(-5);
}

// This runs before Sphinx's own listener starts the search.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const { _performSearch, htmlToText } = Search;
  // Sphinx shows its list from the end.
  Search._performSearch = (query, ...terms) => [
    ..._performSearch(query, ...terms),
    ...explaining(query),
  ];
  // An excerpt comes from the article, and not from the theme round it.
  Search.htmlToText = (html, anchor) => htmlToText(html, anchor || "article");
});
