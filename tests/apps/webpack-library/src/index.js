import { showAbout } from "./about.js";
import { showShelf } from "./shelf.js";
import { showWishes } from "./wishes.js";

const pages = { "#/about": showAbout, "#/wishes": showWishes };

function route() {
  const page = document.querySelector("#page");
  page.replaceChildren();
  (pages[location.hash] ?? showShelf)(page);
}

addEventListener("hashchange", route);
route();
