// A counter for each episode, in a program with bad manners. Its argument names a fault of its start.
import { existsSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [fault, marker] = process.argv.slice(2);
const isAgain = marker && existsSync(marker);
if (marker) writeFileSync(marker, "");
if (fault === "dies" || (fault === "dies-again" && isAgain)) throw new Error("no licence file");
console.log('Loading...\n{"id": 1, "method": "echoed"}\n42\nnull');

const counts = new Map();
const tools = ["add", "crash", "hang", "throw", "pid", "flood", "open", "env"].map((name) => ({ name }));
const methods = {
  tasks: () => ({
    tasks: [
      { id: 1, prompt: "one", split: fault === "bad-split" ? "holdout" : "dev" },
      { id: "two", prompt: fault === "unseeded" ? `${process.pid}` : "two", split: null },
    ],
    rewardRange: [0, 10],
  }),
  start({ episode }) {
    counts.set(episode, 0);
    return { prompt: "Count.", tools };
  },
  call({ episode, name, arguments: { n } }) {
    if (name === "crash") process.exit(7);
    if (name === "throw") throw new Error("the database is locked");
    while (name === "hang");
    if (name === "env") return { text: JSON.stringify(process.env) };
    if (name !== "add")
      return { text: `${{ pid: process.pid, flood: "é".repeat(3e5), open: counts.size }[name]}` };
    counts.set(episode, counts.get(episode) + n);
    return { text: `${counts.get(episode)}`, done: counts.get(episode) === 10 };
  },
  verify: ({ episode, answer }) => (answer === "forget" ? {} : { reward: counts.get(episode) }),
  close: ({ episode }) => counts.delete(episode),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, ...fields } = JSON.parse(line);
  process.stdout.write("50% done ");
  try {
    console.log(JSON.stringify({ id, result: methods[method](fields), error: null }));
  } catch (error) {
    console.log(JSON.stringify({ id, error: error.message }));
  }
}
