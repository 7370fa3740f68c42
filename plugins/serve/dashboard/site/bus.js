// The bus: who talks to whom, how each plugin is doing, and what has failed.

import { ask } from "./daemon.js";
import { advice, badge, card, h, moment, scroller, titled, warnings } from "./elements.js";
import { figures, table, words } from "./tables.js";
import { sentence, t } from "./words.js";

const [WIDTH, HEIGHT, ROW] = [150, 36, 76];
const MOST_COLUMNS = 5;
const RECENT_SECONDS = 300;

/** The plugin under the pointer. */
let hovered = "";

/** @type {{time: number, counts: Map<string, number>}} */
let last = { time: 0, counts: new Map() };

/** @param {any} status @returns {Map<string, number>} messages a second since the last look */
const ratesIn = (status) => {
  /** @type {Map<string, number>} */
  const counts = new Map(
    status.plugins.map((/** @type {any} */ one) => [
      one.name,
      one.handled + one.published + (one.name === "http_server" ? 0 : one.answered),
    ]),
  );
  const before = last;
  last = { time: status.uptime_seconds, counts };
  const seconds = last.time - before.time;
  return new Map(
    [...counts].map(([name, count]) => [
      name,
      seconds > 0 ? Math.max(count - (before.counts.get(name) ?? count), 0) / seconds : 0,
    ]),
  );
};

/**
 * Columns in the direction that information flows: from publisher to subscriber, and from answerer to asker.
 * @param {string[]} names
 * @param {any[]} links
 */
const columnsOf = (names, links) => {
  /** @type {Map<string, Set<string>>} */
  const next = new Map(names.map((name) => [name, new Set()]));
  /** @type {(from: string, to: string) => boolean} */
  const reaches = (from, to) => from === to || [...(next.get(from) ?? [])].some((step) => reaches(step, to));
  const flows = links.map((link) => (link.kind === "event" ? [link.source, link.target] : [link.target, link.source]));
  for (const [from, to] of flows) if (!reaches(to, from)) next.get(from)?.add(to);
  /** @type {(name: string) => number} */
  const depth = (name) => Math.max(-1, ...names.filter((other) => next.get(other)?.has(name)).map(depth)) + 1;
  const ranks = new Map(
    names.map((name) => [name, flows.some((flow) => flow.includes(name)) ? depth(name) : names.length]),
  );
  const ordered = names.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
  const size = Math.ceil(names.length / MOST_COLUMNS);
  return Array.from({ length: Math.ceil(names.length / size) }, (_, at) => ordered.slice(at * size, (at + 1) * size));
};

/** @param {string} name */
const hover = (name) => {
  hovered = name;
  for (const path of document.querySelectorAll("[data-ends]")) {
    path.classList.toggle("near", path.getAttribute("data-ends")?.split(" ").includes(name));
  }
};

/**
 * A plugin whose handlers throw still runs. It counts as failing if it did so lately, or has done little else.
 * @type {(plugin: any, letters: any[]) => string}
 */
const healthOf = ({ name, state, failed, handled, answered }, letters) => {
  const isRecent = letters.some((one) => one.plugin === name && Date.now() / 1000 - one.time < RECENT_SECONDS);
  const isUsual = failed > 0 && failed >= Math.max(handled, answered);
  return state === "running" && (isRecent || isUsual) ? "failing" : state;
};

/** @type {(plugins: any[], all: any[], rates: Map<string, number>, room: number) => Node} */
const graphOf = (plugins, all, rates, room) => {
  const names = plugins.map((one) => one.name);
  const links = all.filter(
    (link) => names.includes(link.source) && names.includes(link.target) && link.source !== link.target,
  );
  links.sort((a, b) => a.kind.localeCompare(b.kind));
  const columns = columnsOf(names, links);
  const width = Math.max(room, columns.length * (WIDTH + 40));
  const height = Math.max(...columns.map((column) => column.length)) * ROW;
  const step = (width - WIDTH - 4) / Math.max(columns.length - 1, 1);
  /** @type {Record<string, number[]>} */
  const places = Object.fromEntries(
    columns.flatMap((column, x) =>
      column.map((name, y) => [name, [2 + x * step, (height / column.length) * (y + 0.5)]]),
    ),
  );
  /** @type {Map<string, any[]>} */
  const pairs = new Map();
  for (const link of links)
    pairs.set(`${link.kind} ${link.source} ${link.target}`, [
      ...(pairs.get(`${link.kind} ${link.source} ${link.target}`) ?? []),
      link,
    ]);
  const paths = [...pairs.values()].map((same) => {
    const { source, target, kind } = same[0];
    const [[left, from], [right, to]] = [places[source], places[target]].sort((a, b) => a[0] - b[0]);
    const [start, end] = left === right ? [left, left] : [left + WIDTH, right];
    const bend = left === right ? left - 40 : (start + end) / 2;
    const isBusy = rates.get(source) && rates.get(target) ? "busy" : "";
    const path = {
      d: `M${start},${from} C${bend},${from} ${bend},${to} ${end},${to}`,
      "data-ends": `${source} ${target}`,
    };
    return h(
      `path.link.${kind}.${isBusy}.${[source, target].includes(hovered) ? "near" : ""}`,
      path,
      h("title", {}, `${source} → ${target}\n${same.map((link) => link.topic).join("\n")}`),
    );
  });
  const nodes = plugins.map((one) => {
    const [x, y] = places[one.name];
    return h(
      `g.node.${one.state !== "running" ? "down" : rates.get(one.name) ? "busy" : ""}`,
      { pointerenter: () => hover(one.name), pointerleave: () => hover("") },
      h("title", {}, one.description),
      h("rect", { x, y: y - HEIGHT / 2, width: WIDTH, height: HEIGHT, rx: 6 }),
      h("text", { x: x + 8, y: y - 2 }, one.name.slice(0, 21)),
      h(
        "text.rate",
        { x: x + 8, y: y + 12 },
        one.state === "running" ? `${(rates.get(one.name) ?? 0).toFixed(1)}/s` : t(one.state),
      ),
    );
  });
  return h("svg", { width, height, role: "img", "aria-label": t("Topic graph") }, paths, nodes);
};

/** @type {import("./elements.js").View} */
export const bus = {
  topics: [],
  // Counts change with every message, so they are sampled.
  everyMs: 1200,
  async render({ width }) {
    const [status, graph, failures] = await Promise.all(
      ["kernel.status", "kernel.graph", "kernel.dead_letters"].map((topic) => ask(topic)),
    );
    const rates = ratesIn(status);
    /** @type {any[]} */
    const plugins = status.plugins.map((/** @type {any} */ one) => ({
      ...one,
      state: healthOf(one, failures.dead_letters),
    }));
    /** @param {any} one */
    const rate = (one) => rates.get(one.name) ?? 0;
    /** @param {any} one */
    const named = (one) => [h("code", {}, one.name), one.problem && h("div.bad", {}, sentence(one.problem, one))];
    const counts = ["Mailbox", "Handled", "Answered", "Dropped", "Restarts", "Failed"];
    const columns = [
      words("Plugin", (one) => one.name, named),
      words(
        "State",
        (one) => one.state,
        (one) => badge(one.state),
      ),
      figures("Per second", rate, (one) => rate(one).toFixed(1)),
      ...counts.map((heading) => figures(heading, (one) => one[heading.toLowerCase()])),
    ];
    const letters = failures.dead_letters
      .slice(-30)
      .reverse()
      .map((/** @type {any} */ one) =>
        h(
          "details",
          { id: `letter-${one.time}` },
          h("summary", {}, `${moment(one.time)} · ${one.plugin} · ${one.topic} · ${one.error}`),
          h("pre.told", {}, one.traceback),
        ),
      );
    return [
      titled("Bus"),
      warnings(status.warnings, status, "warning"),
      card(
        "Topic graph",
        scroller(
          "Plugins and their topics",
          graphOf(
            plugins.filter((one) => one.state !== "disabled"),
            graph.links,
            rates,
            width,
          ),
        ),
        h(
          "p.quiet",
          {},
          t("Solid lines are events, and dotted ones queries."),
          " ",
          advice("To add a plugin:", "vagus plugins new NAME"),
        ),
      ),
      h("div.card", { id: "plugins" }, table("Plugins", columns, plugins)),
      card("Dead letters", h("div.stack", { id: "letters" }, letters.length ? letters : h("p.quiet", {}, t("None.")))),
    ];
  },
};
