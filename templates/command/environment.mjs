// Reads one JSON request a line, and prints one JSON reply for each.
import { createInterface } from "node:readline";

const CITIES = ["Paris", "Lima", "Oslo", "Cairo", "Tokyo", "Quito", "Rome"];
const parcels = new Map(Array.from({ length: 300 }, (_, i) => [`${100 + i}`, CITIES[(i * 5) % 7]]));
const track = {
  name: "track",
  description: "where a parcel is",
  parameters: { type: "object", properties: { parcel: { type: "string" } }, required: ["parcel"] },
};

// Many episodes are under way at once, so their state is kept by episode.
const episodes = new Map();

const methods = {
  tasks: () => ({ tasks: [...parcels.keys()].map((id) => ({ id, prompt: `Where is parcel ${id}?` })) }),
  start({ episode, task }) {
    episodes.set(episode, { city: parcels.get(task) });
    return { tools: [track] };
  },
  call({ arguments: { parcel } }) {
    const city = parcels.get(`${parcel}`);
    return city ? { text: city } : { text: "There is no such parcel.", error: true };
  },
  verify({ episode, answer }) {
    const { city } = episodes.get(episode);
    return { reward: answer?.trim() === city ? 1 : 0, expected: city };
  },
  close({ episode }) {
    episodes.delete(episode);
    return {};
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, ...fields } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ id, result: methods[method](fields) }));
  } catch (error) {
    console.log(JSON.stringify({ id, error: error.stack }));
  }
}
