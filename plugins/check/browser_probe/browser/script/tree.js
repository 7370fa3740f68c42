// Walks the app's part of a document: into shadow roots, and past the tools that frameworks put on the page.

const page = /** @type {any} */ (window);
const OVERLAYS = "vite-error-overlay,nextjs-portal,#webpack-dev-server-client-overlay";
const DEV_TOOLS =
  `${OVERLAYS},[data-vagus-ignore],#djDebug,#djDebugRoot,#flDebug,#__vue-devtools-container__,#nuxt-devtools-container,` +
  "#vue-inspector-container,#svelte-inspector-host,#__next-build-watcher,astro-dev-toolbar,vite-plugin-checker-error-overlay," +
  ".tsqd-parent-container,.ReactQueryDevtools,.TanStackRouterDevtools,[data-testid=tanstack_devtools],.sf-toolbar," +
  ".phpdebugbar,.profiler-results,#__vconsole,#eruda";
const TOOL_NAME = /dev[ _-]?(tool|overlay|indicator)|debug[ _-]?(tool|bar|panel)/i;

/** @type {WeakMap<Element, ShadowRoot>} */
const shadowRoots = new WeakMap();
let hasShadows = false;
Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
  apply(original, self, args) {
    const root = Reflect.apply(original, self, args);
    shadowRoots.set(self, root);
    hasShadows = true;
    page.__vagusProbe.countChangesIn(root);
    return root;
  },
});

/** @param {Element} element */
const shadowOf = (element) => element.shadowRoot ?? shadowRoots.get(element);

/**
 * One that is not known by name calls itself a tool and floats above the page. An app's section on tools takes up room.
 * @param {Element} element
 */
const isDevTool = (element) => {
  if (element.matches(DEV_TOOLS)) return true;
  const names = ["id", "class", "aria-label", "title", "data-testid"].map((name) => element.getAttribute(name));
  if (!TOOL_NAME.test(`${element.localName} ${names.join(" ")}`)) return false;
  return getComputedStyle(element).position === "fixed" || !element.getBoundingClientRect().height;
};

/**
 * @param {Element | ShadowRoot | null} parent
 * @param {HTMLElement[]} found
 */
const everything = (parent = document.body, found = []) => {
  for (let element = parent?.firstElementChild; element; element = element.nextElementSibling) {
    if (element.hasAttribute("inert") || isDevTool(element)) continue;
    found.push(/** @type {HTMLElement} */ (element));
    const shadow = shadowOf(element);
    if (shadow) everything(shadow, found);
    everything(element, found);
  }
  return found;
};

/** @param {Element} element */
const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

const PICTURES_AND_CONTROLS = "img,svg,canvas,video,input,button,iframe";

/**
 * A dev tool's button is still there when the app has crashed.
 * @param {Element | ShadowRoot} parent
 * @returns {boolean}
 */
const showsSomething = (parent) => {
  const shadow = parent instanceof Element && shadowOf(parent);
  if (shadow && showsSomething(shadow)) return true;
  return [...parent.childNodes].some((node) => {
    if (node instanceof Text) return !!node.data.trim();
    if (!(node instanceof Element) || isDevTool(node)) return false;
    if (node.matches(PICTURES_AND_CONTROLS)) return true;
    return getComputedStyle(node).display !== "none" && !node.matches("noscript") && showsSomething(node);
  });
};

Object.assign(page.__vagusProbe, { OVERLAYS, everything, isShown, showsSomething, isDevTool, shadowOf, hasShadows: () => hasShadows });
