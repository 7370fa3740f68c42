// Following the daemon's events. A browser has only six connections to one server, so all tabs share one stream.

import { headers, token } from "./daemon.js";

const RETRY_MS = 1000;
// The daemon writes to a quiet stream every second, unless it is very busy.
const SILENCE_MS = 25000;

/** @typedef {"connected" | "lost" | "refused"} State */
/** @typedef {{topic: string} | {state: State}} News the topic `*` means that some events may have been missed */

/**
 * Read the stream until it breaks.
 * @type {(patterns: string[], tell: (news: News) => void, stop: AbortSignal) => Promise<State>}
 */
const read = async (patterns, tell, stop) => {
  const silence = new AbortController();
  let timer = 0;
  const expectMore = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE_MS);
  };
  try {
    expectMore();
    const signal = AbortSignal.any([stop, silence.signal]);
    const reply = await fetch(`/api/events?topic=${patterns}`, { headers: headers(), signal });
    if (!reply.ok || !reply.body) return reply.status === 401 ? "refused" : "lost";
    tell({ state: "connected" });
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      expectMore();
      const frames = (rest + part.value).split("\n\n");
      rest = frames.pop() ?? "";
      if (frames.some((frame) => frame.startsWith("event: refused"))) return "refused";
      const events = frames.filter((frame) => frame[0] !== ":");
      const topics = events.map((frame) => frame.match(/^data: \{"topic":"([^"]+)/)?.[1] ?? "*");
      for (const topic of new Set(topics)) tell({ topic });
    }
  } catch {
    // Whatever broke it, the remedy is the same.
  } finally {
    clearTimeout(timer);
  }
  return "lost";
};

/**
 * Follow events for as long as the page is open. The tab that holds the lock reads them, and passes them on.
 * @type {(patterns: string[], onNews: (news: News) => void) => void}
 */
export const follow = (patterns, onNews) => {
  const name = `vagus events ${token}`;
  const otherTabs = new BroadcastChannel(name);
  otherTabs.onmessage = ({ data }) => onNews(data);
  /** @param {News} news */
  const tell = (news) => {
    otherTabs.postMessage(news);
    onNews(news);
  };

  /** @param {AbortSignal} stop */
  const lead = async (stop) => {
    while (!stop.aborted) {
      const state = await read(patterns, tell, stop);
      if (!stop.aborted) tell({ state });
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  };

  let turn = new AbortController();
  /** @param {boolean} steal */
  const queue = (steal) => {
    turn.abort();
    const own = (turn = new AbortController());
    const options = steal ? { steal } : { signal: own.signal };
    // This fails when another tab takes the lock.
    navigator.locks.request(name, options, () => lead(own.signal)).catch(() => own === turn && queue(false));
  };
  queue(!document.hidden);
  // A hidden tab's timers are slowed, so it would be late to reconnect.
  document.addEventListener("visibilitychange", () => document.hidden || queue(true));
};
