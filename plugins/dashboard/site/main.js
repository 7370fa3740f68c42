// The frame around the views: routing, keeping them fresh, the language, the theme and the state of the connection.

import { bus } from "./bus.js";
import { code } from "./code.js";
import { ask, Failure, follow, hasToken, signIn } from "./daemon.js";
import { empty, h, nodesOf, titled } from "./elements.js";
import { incidents } from "./incidents.js";
import { lessons } from "./lessons.js";
import { usage } from "./usage.js";
import { language, t } from "./words.js";

/** @type {Record<string, import("./elements.js").View>} */
const VIEWS = { incidents, usage, code, lessons, bus };
// However many events come, a view is drawn at most this often.
const PAUSE_MS = 400;

const [header, notice, main] = /** @type {HTMLElement[]} */ ([...document.body.children]);
const root = document.documentElement;
let project = "";
let connection = "connected";
let drawn = "";
let latest = 0;
let isPending = false;
let timer = 0;

const where = () => {
  const [, given, id = "", query = ""] = location.hash.match(/^#\/(\w+)(?:\/([^?]*))?(?:\?(.*))?/) ?? [];
  const name = Object.hasOwn(VIEWS, given ?? "") ? /** @type {string} */ (given) : "incidents";
  return {
    name,
    title: name[0].toUpperCase() + name.slice(1),
    id: decodeURIComponent(id),
    params: new URLSearchParams(query),
  };
};

const isDark = () =>
  (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";

/** @type {(name: string, value: string) => () => void} */
const choose = (name, value) => () => {
  localStorage[`vagus ${name}`] = value;
  navigate();
};

const drawFrame = () => {
  root.lang = language();
  if (localStorage["vagus theme"]) root.dataset.theme = localStorage["vagus theme"];
  document.title = [t(where().title), project, "vagus"].filter(Boolean).join(" · ");
  const links = Object.keys(VIEWS).map((name) =>
    h(
      "a",
      { href: `#/${name}`, "aria-current": name === where().name && "page" },
      t(name[0].toUpperCase() + name.slice(1)),
    ),
  );
  const isChinese = language() === "zh";
  replace(header, [
    h(
      "div.brand",
      {},
      h("img", { src: "/dashboard/icon.svg", alt: "", width: 22, height: 22 }),
      "vagus",
      h("span.quiet", {}, project),
    ),
    h("nav", { "aria-label": t("Views") }, links),
    h(
      "div.row",
      {},
      h(
        "button",
        { id: "language", lang: isChinese ? "en" : "zh", click: choose("language", isChinese ? "en" : "zh") },
        isChinese ? "English" : "中文",
      ),
      h("button", { id: "theme", click: choose("theme", isDark() ? "light" : "dark") }, t(isDark() ? "Light" : "Dark")),
    ),
  ]);
  document.body.classList.toggle("lost", connection === "lost");
  const lost = [
    t("The daemon is not answering. This page carries on by itself once it is back:"),
    " ",
    h("code", {}, "vagus serve --detach"),
  ];
  notice.replaceChildren(...(connection === "lost" ? lost : []));
};

/**
 * Replace an element's content, but keep the focus, what is being typed, what is unfolded and how far it is scrolled.
 * @param {HTMLElement} holder
 * @param {import("./elements.js").Child} content
 */
const replace = (holder, content) => {
  /** @param {Element} element */
  const keyOf = (element) => element.id || element.getAttribute("href") || element.getAttribute("aria-label");
  /** @returns {any[]} */
  const keyed = () => [...holder.querySelectorAll("[id], [href], [aria-label]")];
  const before = new Map(keyed().map((element) => [keyOf(element), { element, left: element.scrollLeft }]));
  const focused = /** @type {any} */ (document.activeElement);
  holder.replaceChildren(...nodesOf(content));
  for (const element of keyed()) {
    const old = before.get(keyOf(element));
    if (old?.left) element.scrollLeft = old.left;
    if (old?.element.open) element.open = true;
    if (old && (old.element === focused || (old.element.open !== undefined && focused?.parentNode === old.element))) {
      if (["search", "number"].includes(focused.type)) element.value = focused.value;
      (element.querySelector(":scope > summary") ?? element).focus({ preventScroll: true });
    }
  }
};

const draw = async () => {
  const { name, title, ...place } = where();
  const turn = ++latest;
  clearTimeout(timer);
  /** @type {import("./elements.js").Child} */
  let content;
  try {
    if (!hasToken()) throw new Failure("", 401);
    if (drawn !== name) replace(main, [titled(title), h("p.quiet", {}, t("Loading…"))]);
    content = await VIEWS[name].render({ ...place, width: Math.max(main.clientWidth - 76, 300) });
  } catch (error) {
    const status = error instanceof Failure ? error.status : 500;
    const message = h("div.card.empty", {}, /** @type {Error} */ (error).message);
    if (status || drawn !== name)
      content = [
        titled(title),
        status === 401 ? empty("This browser has no access yet. Open a fresh link:", "vagus open") : message,
      ];
  }
  if (turn !== latest) return;
  if (content) replace(main, content);
  drawn = name;
  if (VIEWS[name].everyMs) timer = setTimeout(drawSoon, VIEWS[name].everyMs);
};

const drawSoon = async () => {
  if (isPending || document.hidden) return;
  isPending = true;
  // Replacing a control under the pointer would swallow its click, and would close an open menu.
  do await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  while (main.querySelector(":is(:active, select:open)"));
  isPending = false;
  await draw();
};

const navigate = async () => {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", "#/incidents");
    await signIn(code).catch(() => {});
  }
  const status = hasToken() && !project ? await ask("kernel.status").catch(() => null) : null;
  if (status) {
    project = status.name ?? status.root.split(/[\\/]/).pop();
    root.dataset.language = status.language;
  }
  drawFrame();
  await draw();
};

addEventListener("hashchange", navigate);
addEventListener("refresh", () => (drawFrame(), draw()));
addEventListener("trouble", (event) => notice.replaceChildren(/** @type {CustomEvent} */ (event).detail));
addEventListener("resize", drawSoon);
document.addEventListener("visibilitychange", drawSoon);
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (VIEWS[where().name].onKey?.(event.key.toLowerCase())) event.preventDefault();
});

await navigate();
follow(
  [...new Set(Object.values(VIEWS).flatMap((view) => view.topics))],
  (topic) => (topic === "*" || VIEWS[where().name].topics.includes(topic)) && drawSoon(),
  (state) => {
    if (state === connection) return;
    connection = state;
    navigate();
  },
);
