// The daemon's public API: asking, and following its events.

const TOKEN = "vagus token";
const RETRY_MS = 1000;
// The daemon writes to a quiet stream every 10 s.
const SILENCE_MS = 25000;

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the daemon could not be reached
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const headers = () => ({ Authorization: `Bearer ${localStorage[TOKEN]}` });

export const hasToken = () => TOKEN in localStorage;

/**
 * Trade the link's one-time code for the token. A cookie would go to every other port of localhost too.
 * @param {string} code
 */
export const signIn = async (code) => {
  const reply = await fetch("/dashboard/session", { method: "POST", body: JSON.stringify({ code }) });
  if (reply.ok) localStorage[TOKEN] = (await reply.json()).token;
};

/**
 * @param {string} topic
 * @param {object} [fields]
 * @returns {Promise<any>}
 */
export const ask = async (topic, fields = {}) => {
  const reply = await fetch(`/api/${topic}`, {
    method: "POST",
    headers: headers(),
    body: JSON.stringify(fields),
  }).catch(() => null);
  const answer = await reply?.json().catch(() => undefined);
  if (!reply || answer === undefined) throw new Failure("The daemon is not answering.", 0);
  if (!reply.ok) throw new Failure(answer.error, reply.status);
  return answer;
};

/**
 * Follow events for as long as the page is open, and reconnect whenever the stream breaks.
 * @param {string[]} patterns
 * @param {(topic: string) => void} onEvent `*` means that some may have been missed
 * @param {(state: "connected" | "lost" | "refused") => void} onState
 */
export const follow = async (patterns, onEvent, onState) => {
  for (;;) {
    const cut = new AbortController();
    let timer = 0;
    let refused = false;
    const expectMore = () => {
      clearTimeout(timer);
      timer = setTimeout(() => cut.abort(), SILENCE_MS);
    };
    try {
      expectMore();
      const reply = await fetch(`/api/events?topic=${patterns}`, { headers: headers(), signal: cut.signal });
      refused = reply.status === 401;
      const reader = reply.ok ? reply.body?.pipeThrough(new TextDecoderStream()).getReader() : null;
      if (reader) onState("connected");
      for (let rest = "", part; (part = await reader?.read()) && !part.done;) {
        expectMore();
        const frames = (rest + part.value).split("\n\n");
        rest = frames.pop() ?? "";
        for (const frame of frames) if (frame[0] !== ":") onEvent(frame.match(/^data: \{"topic":"([^"]+)/)?.[1] ?? "*");
      }
    } catch {
      // Whatever broke it, the remedy is the same.
    }
    clearTimeout(timer);
    onState(refused ? "refused" : "lost");
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
};
