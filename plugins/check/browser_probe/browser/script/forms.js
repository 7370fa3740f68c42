// Fills fields with made-up values, and gets a control ready to be pressed.

const probe = /** @type {any} */ (window).__vagusProbe;
const { setTimeout: later } = window;
// Fields with no form belong to a button that is at most this many levels from them.
const NEARBY_LEVELS = 2;
// Where a page says who is signed in.
const MENUS = "header,nav,aside,[role=banner],[role=navigation],.navbar,[data-sidebar=footer]";
const SEARCH_FIELD = "[type=search],[role=searchbox],[inputmode=search],[enterkeyhint=search]";

/** @type {Record<string, string>} */
const BY_TYPE = {
  date: "2030-01-15",
  "datetime-local": "2030-01-15T10:30",
  month: "2030-01",
  week: "2030-W03",
  time: "10:30",
  color: "#336699",
  tel: "5550100",
};

/**
 * The fields that a control sends.
 * @param {Element} control
 * @returns {any[]}
 */
const fieldsOf = (control) => {
  /** @param {Element} scope */
  const inside = (scope) =>
    [...scope.querySelectorAll(`${probe.TYPABLE},[type=checkbox][required],[type=radio][required]`)].filter(
      (field) => !field.matches(":disabled,[readonly]") && probe.isShown(field),
    );
  const form = probe.formOf(control) ?? (control.matches(probe.TYPABLE) && control.closest("form"));
  if (form) return inside(form);
  let scope = control.matches("button,[type=button]") ? control.parentElement : null;
  for (let level = 0; scope && level < NEARBY_LEVELS; level++, scope = scope.parentElement) {
    const loose = inside(scope).filter((field) => !field.closest("form"));
    if (loose.length) return loose;
  }
  return [];
};

/**
 * What a control would send. No value leaves the page.
 * @param {any} control
 */
const describeForm = (control) => {
  const isField = control.matches(probe.TYPABLE);
  const fields = [...new Set([...fieldsOf(control), ...(isField ? [control] : [])])];
  const form = probe.formOf(control) ?? (isField ? control.form : null);
  const menus = [...document.querySelectorAll(MENUS)].filter((menu) => !menu.contains(control));
  const shown = menus.map((menu) => menu.textContent).join(" ");
  /** @param {any} field */
  const isOfThePerson = (field) => field.matches("input") && /\p{L}{2}/u.test(field.value) && shown.includes(field.value);
  const headings = [...document.querySelectorAll("h1,h2,h3,h4,legend")];
  const heading = headings.findLast((one) => one.compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING);
  return {
    heading: form || fields.length ? `${heading?.textContent ?? ""}`.slice(0, 80) : "",
    fields: fields.map((field) => ({
      purpose: [field.type, field.name, field.id, field.autocomplete].join(" "),
      is_password: field.type === "password",
      is_filled: !!field.value && !field.matches("select,[type=checkbox],[type=radio]"),
      is_shown_as_user: isOfThePerson(field),
    })),
    names: (form ? [...new FormData(form).keys()] : fields.map((field) => field.name || field.id)).filter(Boolean),
    submits: !!form,
    is_search: !!control.closest("search,[role=search]") || fields.some((field) => field.matches(SEARCH_FIELD)),
  };
};

/**
 * @param {HTMLInputElement} field
 * @param {string} madeUp
 */
const valueFor = (field, madeUp) => {
  const purpose = [field.type, field.name, field.id, field.placeholder, field.inputMode, field.autocomplete].join(" ");
  if (field.type in BY_TYPE) return BY_TYPE[field.type];
  if (/number|range|numeric|decimal|amount|price|quantity|qty/i.test(purpose)) return `${Number(field.min) || 1}`;
  if (field.type === "password") return `${madeUp}Aa!`.padEnd(field.minLength, "x");
  if (/e-?mail/i.test(purpose)) return `${madeUp}@example.com`;
  if (/\burl\b/i.test(purpose)) return `https://example.com/${madeUp}`;
  return madeUp.padEnd(field.minLength, "x").slice(0, field.maxLength > 0 ? field.maxLength : undefined);
};

/**
 * @param {any} field
 * @param {string} madeUp
 */
const fill = (field, madeUp) => {
  if (field.matches("[type=checkbox],[type=radio]")) return void (field.checked || field.click());
  const other = field.options && [...field.options].find((option) => option.value && !option.selected && !option.disabled);
  // React notices a value only if it is set past the element's own setter.
  const setValue = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value")?.set;
  setValue?.call(field, field.options ? (other?.value ?? field.value) : valueFor(field, madeUp));
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
};

/**
 * What a form already holds is somebody's data, and stays. So does their password, if the form is about them.
 * @param {Element} control
 * @param {string} madeUp
 */
const fillAround = async (control, madeUp) => {
  const fields = fieldsOf(control).filter((field) => field !== control);
  const isAboutSomebody = fields.some((field) => field.matches("input[type=text],input[type=email]") && field.value);
  for (const field of fields) {
    const isKept = field.type === "password" ? isAboutSomebody : field.value && !field.matches("[type=checkbox],[type=radio]");
    if (!isKept) fill(field, madeUp);
    await Promise.resolve();
  }
  if (fields.length) await new Promise((resolve) => later(resolve));
};

/**
 * Say how to press the control that was found: at a `point`, by `enter`, or by one of this file's functions.
 * @param {{type: string}} step
 * @param {{madeUp: string, exact: boolean, isLast: boolean}} options
 */
const prepare = async (step, { madeUp, exact, isLast }) => {
  const control = probe.found;
  if (!exact) await fillAround(control, madeUp);
  if (!control.isConnected || control.matches(":disabled")) return null;
  control.scrollIntoView({ block: "center", behavior: "instant" });
  if (step.type === "edit" && control.matches(probe.TYPABLE)) {
    control.focus();
    const changes = probe.changes();
    if (!control.value || control.options || !control.form) fill(control, madeUp);
    const submits = control.matches("input") && (!exact || isLast || !control.form);
    return { how: submits ? "enter" : "nothing", changes };
  }
  const box = control.getBoundingClientRect();
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const isOnTop = control.contains(control.getRootNode().elementFromPoint(x, y));
  return { how: isOnTop ? "point" : "clickCovered", x, y, changes: probe.changes() };
};

Object.assign(probe, { fieldsOf, describeForm, prepare, nothing: () => {}, clickCovered: () => probe.found.click() });
