export const $ = (id) => document.getElementById(id);

/** Calls `handle` with the element and the event, also for elements that are drawn later. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

/** A click that a double click does not repeat. */
export function onPress(selector, handle) {
  on("click", selector, (element, event) => event.detail < 2 && handle(element, event));
}

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Shows HTML that the server has escaped. Pictures that are already there do not load again. */
export function fill(place, html) {
  const draft = make("template", { innerHTML: html }).content;
  const shown = [...place.querySelectorAll("img")].filter((image) => !image.closest(".gone"));
  const bySource = new Map(shown.map((image) => [image.getAttribute("src"), image]));
  const stays = [];
  for (const image of draft.querySelectorAll("img")) {
    const source = image.getAttribute("src");
    if (!bySource.has(source)) continue;
    image.removeAttribute("src");
    stays.push([image, bySource.get(source)]);
    bySource.delete(source);
  }
  place.replaceChildren(draft);
  for (const [image, old] of stays) image.replaceWith(old);
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
