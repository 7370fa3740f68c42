// What the stylesheets say of the page: which of its classes have rules, and which variables they use in vain.

const probe = /** @type {any} */ (window).__vagusProbe;
const CLASS = /\.((?:\\.|[\w\-\u00a0-\uffff])+)/g;
const WITHOUT_FALLBACK = /var\(\s*(--[\w-]+)\s*\)/g;

/**
 * @param {CSSRuleList} rules
 * @param {(rule: CSSStyleRule) => void} visit
 */
const eachRule = (rules, visit) => {
  for (const rule of /** @type {Iterable<any>} */ (rules)) {
    if (rule.selectorText) visit(rule);
    if (rule.styleSheet) eachRuleOf(rule.styleSheet, visit);
    else if (rule.cssRules?.length) eachRule(rule.cssRules, visit);
  }
};

/** @type {(sheet: CSSStyleSheet, visit: (rule: CSSStyleRule) => void) => void} */
const eachRuleOf = (sheet, visit) => {
  const isReadable = !sheet.href || sheet.href.startsWith(`${location.origin}/`);
  if (isReadable && !sheet.disabled) eachRule(sheet.cssRules, visit);
};

/** @type {(digest: number, text: string) => number} */
const digestWith = (digest, text) => {
  for (let at = 0; at < text.length; at++) digest = (Math.imul(digest, 31) + text.charCodeAt(at)) | 0;
  return digest;
};

/** @param {CSSStyleRule} rule */
const firstMatchOf = (rule) => (rule.selectorText.includes("&") ? null : document.querySelector(rule.selectorText));

const styles = () => {
  const used = new Set([...document.querySelectorAll("[class]")].flatMap((element) => [...element.classList]));
  const root = getComputedStyle(document.documentElement);
  const styled = new Set();
  const undefinedVariables = new Set();
  let digest = 0;
  /** @type {(text: string, userOf: () => Element | null) => void} */
  const readDeclarations = (text, userOf) => {
    digest = digestWith(digest, text);
    for (const [, name] of text.matchAll(WITHOUT_FALLBACK)) {
      if (!root.getPropertyValue(name) && userOf()?.computedStyleMap().has(name) === false) undefinedVariables.add(name);
    }
  };
  /** @param {CSSStyleRule} rule */
  const read = (rule) => {
    const classes = [...rule.selectorText.matchAll(CLASS)].map(([, name]) => name.replace(/\\(.)/g, "$1"));
    const inUse = classes.filter((name) => used.has(name));
    for (const name of inUse) styled.add(name);
    if (inUse.length || !classes.length) readDeclarations(`${rule.selectorText} ${rule.style.cssText}`, () => firstMatchOf(rule));
  };
  for (const sheet of [...document.styleSheets, ...document.adoptedStyleSheets]) eachRuleOf(sheet, read);
  for (const element of document.querySelectorAll("[style*='var(']")) readDeclarations(element.getAttribute("style") ?? "", () => element);
  return { styled: [...styled], undefined_variables: [...undefinedVariables], digest };
};

Object.assign(probe, { styles });
