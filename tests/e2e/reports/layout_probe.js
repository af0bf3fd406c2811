// Run in a report page by test_html.py: leaves what the browser made of it in <output>, as JSON.
const luminance = (colour) => {
  const [r, g, b] = colour.match(/[\d.]+/g).map((byte) => ((byte / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
};
const contrast = (a, b) => (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
const overlap = (a, b) =>
  Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
  Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;

const faults = [];
for (const figure of document.querySelectorAll("figure")) {
  const fault = (what) => faults.push(`${figure.querySelector("a").download}: ${what}`);
  const frame = figure.querySelector("svg").getBoundingClientRect();
  const paper = luminance(getComputedStyle(figure.querySelector(".paper")).fill);
  const texts = [...figure.querySelectorAll("text, a")].filter((text) => text.textContent);
  texts.forEach((text, index) => {
    const box = text.getBoundingClientRect();
    const outside = box.left < frame.left || box.right > frame.right || box.bottom > frame.bottom;
    if (outside && text.matches("text")) fault(`'${text.textContent}' is cut off`);
    for (const other of texts.slice(0, index)) {
      if (overlap(box, other.getBoundingClientRect())) {
        fault(`'${text.textContent}' covers '${other.textContent}'`);
      }
    }
  });
  for (const [selector, paint, least] of [["text", "fill", 4.5], [".marker, .dots", "stroke", 3]]) {
    for (const shape of figure.querySelectorAll(selector)) {
      const ink = luminance(getComputedStyle(shape)[paint]);
      if (!(contrast(ink, paper) >= least)) fault(`${shape.getAttribute("class")} is too faint`);
    }
  }
}
for (const cell of document.querySelectorAll("td.faster, td.slower")) {
  const text = document.createRange();
  text.selectNodeContents(cell);
  if (text.getClientRects().length > 1) faults.push(`'${cell.textContent}' is wrapped`);
}
if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");

document.body.appendChild(document.createElement("output")).textContent = JSON.stringify({
  faults,
  figures: document.querySelectorAll("figure").length,
  dark: [...document.querySelectorAll(".paper")].map((e) => luminance(getComputedStyle(e).fill) < 0.5),
  requests: performance.getEntriesByType("resource").length,
  injected: document.querySelectorAll("img, blink").length + document.scripts.length - 1,
});
