// The frame around the views: routing, keeping them fresh, the language, the theme and the state of the connection.

import { closeToast } from "./actions.js";
import { briefing } from "./briefing.js";
import { bus } from "./bus.js";
import { code } from "./code.js";
import { ask, Failure, signIn, token } from "./daemon.js";
import { advice, empty, h, show, titled } from "./elements.js";
import { follow } from "./events.js";
import { incidents } from "./incidents.js";
import { isTyping, markOutdated, markShown, onKey } from "./keys.js";
import { lessons } from "./lessons.js";
import { leaveDetail, revealDetail, unpin } from "./split.js";
import { turns } from "./turns.js";
import { usage } from "./usage.js";
import { IS_DEMO, language, reasonOf, t } from "./words.js";

/** @type {Record<string, import("./elements.js").View>} */
const VIEWS = { incidents, turns, briefing, usage, code, lessons, bus };
// However many events come, a view is drawn at most this often.
const PAUSE_MS = 400;

const [header, notice, main] = /** @type {HTMLElement[]} */ ([...document.body.children]);
const root = document.documentElement;
let project = "";
/** @type {import("./events.js").State} */
let connection = "connected";
let drawn = "";
let latest = 0;
let timer = 0;
let mustReveal = false;
let isOutdated = false;
let isCatchingUp = false;

/** @param {string} name */
const titleOf = (name) => name[0].toUpperCase() + name.slice(1);

/** @param {string} id one that was typed may hold a bare `%` */
const decoded = (id) => new URLSearchParams(`id=${id.replace(/[&+]/g, encodeURIComponent)}`).get("id") ?? "";

const where = () => {
  const [, given = "", id = "", query = ""] = location.hash.match(/^#\/(\w+)(?:\/([^?]*))?(?:\?(.*))?/) ?? [];
  const isKnown = Object.hasOwn(VIEWS, given);
  return { name: isKnown ? given : "incidents", id: isKnown ? decoded(id) : "", params: new URLSearchParams(query) };
};

const isDark = () =>
  (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";

/** @type {(name: string, value: string) => () => void} */
const choose = (name, value) => () => {
  localStorage[`vagus ${name}`] = value;
  closeToast();
  draw();
};

const lostNotice = () =>
  IS_DEMO
    ? t("The demo has ended.")
    : advice("The daemon is not answering. This page carries on by itself once it is back:", "vagus serve --detach");

const drawFrame = () => {
  root.lang = language();
  if (localStorage["vagus theme"]) root.dataset.theme = localStorage["vagus theme"];
  document.title = [t(titleOf(where().name)), project, "vagus"].filter(Boolean).join(" · ");
  const links = Object.keys(VIEWS).map((name) =>
    h("a", { href: `#/${name}`, "aria-current": name === where().name && "page" }, t(titleOf(name))),
  );
  const skip = () => (main.querySelector(".detail") ? revealDetail() : main.focus());
  const icon = h("img", { src: "/dashboard/icon.svg", alt: "", width: 22, height: 22 });
  const other = language() === "zh" ? "en" : "zh";
  show(header, [
    h("button.skip", { id: "skip", click: skip }, t("Skip to the content")),
    h("div.brand", {}, icon, "vagus", h("span.quiet", {}, project)),
    h("nav", { "aria-label": t("Views") }, links),
    h(
      "div.row",
      {},
      h(
        "button",
        { id: "language", lang: other, click: choose("language", other) },
        other === "en" ? "English" : "中文",
      ),
      h("button", { id: "theme", click: choose("theme", isDark() ? "light" : "dark") }, t(isDark() ? "Light" : "Dark")),
    ),
  ]);
  document.body.classList.toggle("lost", connection === "lost");
  show(notice, connection === "lost" && lostNotice());
};

/** @param {unknown} error */
const explain = (error) => {
  if (!(error instanceof Failure) || error.status !== 401) {
    return h("div.card.empty", {}, reasonOf(error));
  }
  const words = project ? "Another project's daemon has this port now." : "This browser has no access yet.";
  return empty(words, advice("Open a fresh link, from the project's folder:", "vagus open"));
};

const nameProject = async () => {
  const status = await ask("kernel.status");
  project = status.name ?? status.root.split(/[\\/]/).pop();
  root.dataset.language = status.language;
};

const draw = async () => {
  const { name, ...place } = where();
  const [turn, address] = [++latest, location.hash];
  clearTimeout(timer);
  drawFrame();
  if (drawn !== name) main.replaceChildren(titled(titleOf(name)), h("p.quiet", {}, t("Loading…")));
  /** @type {import("./elements.js").Child} */
  let content;
  try {
    if (!token) throw new Failure("", 401);
    if (!project) await nameProject().then(drawFrame);
    content = await VIEWS[name].render({ ...place, width: Math.max(main.clientWidth - 76, 280) });
  } catch (error) {
    // While the daemon is away, what was last drawn stays, greyed.
    const isAway = error instanceof Failure && error.status === 0;
    if (!isAway || drawn !== name) content = [titled(titleOf(name)), explain(error)];
  }
  if (turn !== latest || address !== location.hash) return; // a change of address brings a draw of its own
  if (content) show(main, content);
  if (mustReveal && !isTyping()) revealDetail();
  [drawn, mustReveal] = [name, false];
  timer = setTimeout(drawSoon, VIEWS[name].everyMs);
  if (content) markShown(address);
};

const drawSoon = async () => {
  isOutdated = true;
  if (isCatchingUp) return;
  isCatchingUp = true;
  while (isOutdated && !document.hidden) {
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    // A row that moved under a pressed pointer would swallow its click.
    if (main.querySelector(":active")) continue;
    isOutdated = false;
    await draw();
  }
  isCatchingUp = false;
};

const takeCode = async () => {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", "#/incidents");
  await signIn(code).catch(() => {});
};

const navigate = () => {
  if (where().name !== drawn) {
    closeToast();
    drawn = "";
  }
  unpin();
  leaveDetail();
  markOutdated();
  mustReveal = where().id !== "";
  return draw();
};

/** @param {import("./events.js").News} news */
const onNews = (news) => {
  if ("topic" in news) {
    if (news.topic === "*" || VIEWS[where().name].topics.includes(news.topic)) drawSoon();
  } else if (news.state !== connection) {
    connection = news.state;
    draw();
  }
};

await takeCode();
// A fresh link may be another project's, so nothing of this page is kept.
addEventListener("hashchange", () => (location.hash.startsWith("#code=") ? location.reload() : navigate()));
addEventListener("storage", () => token || location.reload());
addEventListener("refresh", () => {
  markOutdated();
  draw();
});
addEventListener("resize", drawSoon);
// A key that is pressed before a view has appeared would act on a row that the user has not chosen.
addEventListener("keydown", (event) => where().name === drawn && onKey(event));
document.addEventListener("visibilitychange", drawSoon);
if (token) follow([...new Set(Object.values(VIEWS).flatMap((view) => view.topics))], onNews);
await navigate();
