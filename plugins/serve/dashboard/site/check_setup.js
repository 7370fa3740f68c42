// What the check has to work with, its servers and its login, and what trust or a login would add.

import { askIfOn } from "./daemon.js";
import { advice, badge, facts, h, withCode } from "./elements.js";
import { remembered } from "./remembered.js";
import { IS_DEMO, sentence, t } from "./words.js";

/** Listing the commands reads the project's manifests. Trust brings a check, and so a new answer, at once. */
const COMMANDS_MS = 10000;

const askOnce = remembered();

/** @param {string} url */
const portOf = (url) => url.match(/:(\d+)(?:\/|$)/)?.[1];

/** @param {any} server */
const serverLine = ({ urls, state, by_vagus, pid }) => {
  const who = by_vagus ? t("started by vagus, process {0}", pid) : withCode(t("under `vagus run`, process {0}", pid));
  return h("div", {}, badge(state), " ", h("code", {}, urls[0]), " ", h("span.quiet", {}, who));
};

/** @type {(running: any[], verdict: any) => import("./elements.js").Child} */
const servers = (running, verdict) => {
  const ports = running.flatMap((one) => one.urls).map((url) => portOf(url));
  /** @type {string[]} */
  const others = (verdict?.origins ?? []).filter((/** @type {string} */ one) => !ports.includes(portOf(one)));
  const used = (/** @type {string} */ origin) =>
    h("div", {}, h("code", {}, origin), " ", h("span.quiet", {}, t("used by the last check")));
  return [running.map(serverLine), others.map(used)];
};

/** @param {any[]} listed */
const trustWouldAdd = (listed) => {
  const commands = listed
    .filter((one) => !one.trusted)
    .map(({ command }) => {
      const about = [t(command.purpose), command.folder].filter(Boolean).join(" · ");
      return h("div", {}, h("code", {}, command.text), " ", h("span.quiet", {}, about));
    });
  return !IS_DEMO && commands.length > 0 && [commands, h("div", {}, advice("To let vagus run these:", "vagus trust"))];
};

/** The pages and requests that asked for a login, as the verdict names them. @type {(said: any[]) => any[]} */
const walledOff = (said) =>
  said.flatMap((one) => {
    if (typeof one === "string") return [];
    return one.code === "guard.sign_in" ? [one.values[0]] : walledOff(one.values ?? []);
  });

/** @type {(login: any, verdict: any) => import("./elements.js").Child} */
const loginWouldAdd = (login, verdict) => {
  const walls = [...new Set(walledOff(verdict?.coded ?? []).map((names) => sentence(names.text, { coded: [names] })))];
  const command = "vagus check login --user NAME --password-stdin";
  const isSaved = login && login.kind !== "none";
  return (
    walls.length > 0 && [
      walls.map((names) => h("div.mono", {}, names)),
      h(
        "div",
        {},
        advice(
          isSaved ? "The saved login does not open these. To save another:" : "To sign in for the check:",
          command,
        ),
      ),
    ]
  );
};

/** @param {any} login */
const savedLogin = (login) => {
  if (!login || login.kind === "none") return null;
  return login.kind === "password" ? t("the password of {0}", login.user) : t(`saved ${login.kind}`);
};

/** @param {any} verdict null if there has been none */
export const setupOf = async (verdict) => {
  const version = `${verdict?.time} ${Math.floor(Date.now() / COMMANDS_MS)}`;
  const [running, login, commands] = await Promise.all([
    askIfOn("servers.list"),
    askIfOn("logins.describe"),
    askOnce(version, "trust.list"),
  ]);
  const list = facts([
    ["Server", servers(running?.servers ?? [], verdict)],
    ["Login", savedLogin(login)],
    ["Trust would add", trustWouldAdd(commands ?? [])],
    ["A login would add", loginWouldAdd(login, verdict)],
  ]);
  return list.hasChildNodes() && h("div", { id: "setup" }, list);
};
