// The Chinese of every view. `{0}` and so on stand for the parts that vary.

import * as briefing from "./chinese/briefing.js";
import * as bus from "./chinese/bus.js";
import * as check from "./chinese/check.js";
import * as code from "./chinese/code.js";
import * as differences from "./chinese/differences.js";
import * as frame from "./chinese/frame.js";
import * as incidents from "./chinese/incidents.js";
import * as lessons from "./chinese/lessons.js";
import * as reasons from "./chinese/reasons.js";
import * as tools from "./chinese/tools.js";
import * as usage from "./chinese/usage.js";

const VIEWS = [briefing, bus, check, code, frame, incidents, lessons, usage];

/** The page's own words, by their English. @type {Map<string, string>} */
export const WORDS = new Map(VIEWS.flatMap((view) => Object.entries(view.WORDS)));

/** What the daemon says, by its code. @type {Map<string, string>} */
export const SENTENCES = new Map(
  [...VIEWS, differences, reasons, tools].flatMap((part) => Object.entries(part.SENTENCES)),
);
