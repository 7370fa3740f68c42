// Describes a link, so that the guard can tell navigation from a link that acts.

const page = /** @type {any} */ (window);
const probe = page.__vagusProbe;
const MARKED =
  "[rel~=nofollow i],[data-method]:not([data-method=get i]),[data-turbo-method]:not([data-turbo-method=get i])," +
  "[data-confirm],[data-turbo-confirm],[data-remote],[hx-confirm],[hx-post],[hx-put],[hx-patch],[hx-delete]";
const NAVIGATION =
  "nav,aside,[role=navigation],[role=menubar],[role=tablist],[role=banner],[role=contentinfo]," +
  ":is(header,footer):not(:is(article,section,main,li,td,dialog) *)," +
  ":is(.nav,.navbar,.menu,.sidebar,.breadcrumb,.pagination,#nav,#menu,#sidebar,#header,#footer):not(:is(li,td) *)";
const ROW = "li,tr,article,[role=row],[role=listitem]";
// A router's link is at most this many components above its element.
const ROUTER_LEVELS = 6;

/** @param {any} link */
const isRouted = (link) => {
  const inVue = link.__vueParentComponent?.type.name ?? link.__vue__?.$options.name;
  if (inVue === "RouterLink" || link.matches("[routerlink],[ng-reflect-router-link]")) return true;
  let fiber = probe.reactPart(link, "__reactProps")?.onClick && probe.reactPart(link, "__reactFiber")?.return;
  for (let level = 0; fiber && typeof fiber.type !== "string" && level < ROUTER_LEVELS; level++, fiber = fiber.return) {
    if (fiber.memoizedProps?.to !== undefined || (page.next && /^Link/.test(fiber.type?.name))) return true;
  }
  return false;
};

/**
 * Whether no words stand before a link in an element. A row's number or date may.
 * @param {Element} link
 * @param {Element} around
 */
const comesFirst = (link, around) => {
  const before = new Range();
  before.setStart(around, 0);
  before.setEndBefore(link);
  return !/\p{L}/u.test(before.toString());
};

/** @param {Element} element */
const isMarked = (element) => element.matches(MARKED) || probe.asksToConfirm(element);

/** @param {HTMLAnchorElement} link */
const describeLink = (link) => {
  const row = link.closest(ROW);
  const isTitle = !!link.closest("h1,h2,h3,h4,h5,h6") || !!link.querySelector("h1,h2,h3,h4,h5,h6");
  const parts = [link, ...[...link.querySelectorAll("i,svg,img,span")].slice(0, 5)];
  const attributes = ["aria-label", "title", "alt", "class"];
  return {
    url: link.href,
    label: `${link.textContent}`.replace(/\s+/g, " ").trim().slice(0, 80),
    words: parts.flatMap((part) => attributes.map((name) => part.getAttribute(name))).filter(Boolean),
    is_marked: isMarked(link),
    has_handler: probe.clickHandlersOf(link).length > 0,
    is_routed: isRouted(link),
    is_in_navigation: !!link.closest(NAVIGATION),
    is_in_row: !!row,
    comes_first: isTitle || !link.parentElement || comesFirst(link, row ?? link.parentElement),
    looks_like_a_button: /\b(btn|button)\b/.test(link.className) || !!link.querySelector("button"),
  };
};

Object.assign(probe, { describeLink, isMarked, ROW });
