// Pictures that open large, and those that cannot be shown.
import { $, onPress } from "./dom.js";

onPress("[data-large]", ({ dataset }) => {
  const image = $("large").querySelector("img");
  image.parentElement.classList.remove("gone");
  image.removeAttribute("src");
  image.src = dataset.large;
  $("large").querySelector("p").textContent = dataset.about;
  $("large").showModal();
});
onPress("#large", (dialog, event) => event.target.matches("p") || dialog.close());

// An error does not bubble, so it is caught on its way down.
document.addEventListener("error", ({ target }) => target.closest?.(".frame")?.classList.add("gone"), true);
