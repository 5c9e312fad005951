#!/usr/bin/env node
// Stands in for the Docker client: it logs each call, and runs nothing.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";

const words = process.argv.slice(2);
const log = process.env.DOCKER_LOG;
appendFileSync(log, `${words.join(" ")}\n`);
if (existsSync(`${log}.down`)) process.exit(1);
if (words[0] === "image") {
  if (words.length === 3) process.exit(1);
  console.log('{"User": "app"}');
}
if (words[0] === "start") {
  for await (const line of createInterface({ input: process.stdin })) {
    const [, mark] = /echo "(\S+) \$\?"/.exec(line) ?? [];
    if (line.includes("kill -KILL")) appendFileSync(log, `ended the processes of ${words.at(-1)}\n`);
    if (line.includes("reward.txt")) console.log("1");
    if (mark) console.log(`${mark} ${line.includes("reward.json") ? 3 : 0}`);
  }
}
