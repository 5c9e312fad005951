/** Progress on stderr: one line that rewrites itself on a terminal, and plain lines in a log. */
import type { CampaignEvent, Listener } from "../events.ts";
import { inert, inertLines, percent } from "../text.ts";

const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(0);

/** The text of an event, and whether it stays on the screen. */
function describe(event: CampaignEvent): [string, boolean] {
  switch (event.type) {
    case "download": {
      const size = event.total < 1e6 ? "" : `: ${megabytes(event.bytes)} of ${megabytes(event.total)} MB`;
      return [`downloading ${event.file}${size}`, event.bytes === event.total];
    }
    case "progress":
      return [`cycle ${event.cycle}: ${event.activity} ${event.done}/${event.total}`, false];
    case "waiting":
      return [event.reason ? `waiting: ${event.reason}` : "going on", true];
    case "note":
      return [event.text, true];
    case "paused":
      return [`stopping: ${event.reason}`, true];
    case "step": {
      const { trainReward, testSuccess, harnessNote, modelNote } = event.result;
      const outcome =
        harnessNote ??
        modelNote ??
        (testSuccess == null
          ? `train reward ${trainReward?.toFixed(2) ?? "none"}`
          : `test success ${percent(testSuccess)}`);
      return [`cycle ${event.cycle}: ${event.step} (${event.seconds.toFixed(0)} s): ${outcome}`, true];
    }
  }
}

export function progressTo(stream: NodeJS.WriteStream): Listener {
  const interval = stream.isTTY ? 100 : 15_000;
  let shown = Date.now();
  return (event) => {
    const [text, stays] = describe(event);
    if (!stays && Date.now() - shown < interval) return;
    shown = Date.now();
    const line = event.type === "note" ? inertLines(text) : inert(text);
    if (!stream.isTTY) return void stream.write(`${line}\n`);
    // A line that wraps could not be rewritten.
    stream.write(`\r\x1b[K${stays ? `${line}\n` : line.slice(0, (stream.columns || 80) - 1)}`);
  };
}
