/** Shopping under constraints: search, read the listing, buy the one product that fits. */
import { z } from "zod";
import { type Random, shuffled } from "../../core/random.ts";
import type { Session } from "../environment.ts";
import { final, tool, toolbox } from "../tools.ts";
import { type Family, type Level, pick } from "./family.ts";

const ITEMS = `lamp mug chair table sofa kettle towel pillow blanket mirror clock vase basket bowl plate
  bottle jacket scarf hat belt wallet helmet tent rope bucket ladder candle carpet curtain desk shelf
  notebook pencil brush blender toaster guitar drum kite bicycle umbrella backpack bench stool`.split(/\s+/);
const COLOURS = "red blue green yellow black white orange purple pink brown".split(" ");
const SIZES = ["small", "large"];
const ASKS = ["Buy", "Please order", "I need", "Get me"];

interface Product {
  colour: string;
  /** The words that a request uses for it. */
  name: string;
  price: number;
  code: string;
}

/** Four products. Level 1 asks for a colour, 2 for a size as well, 3 for the cheapest of a colour. */
function stock(random: Random, level: Level, item: string): Product[] {
  const colours = pick(COLOURS, 4, random);
  const sizes = shuffled(SIZES, random);
  const prices = pick([2, 3, 4, 5, 6, 7, 8, 9], 4, random);
  if (level === 3 && prices[0] > prices[1]) prices.splice(0, 2, prices[1], prices[0]);
  return pick([1, 2, 3, 4, 5, 6, 7, 8, 9], 4, random).map((serial, i) => {
    const colour = colours[level === 1 ? i : i >> 1];
    const name = `${level === 2 ? `${sizes[i % 2]} ` : ""}${colour} ${item}`;
    return { colour, name, price: prices[i], code: `${name.replaceAll(" ", "-")}-${serial}` };
  });
}

export const shop: Family = (random, level) => {
  const [item] = pick(ITEMS, 1, random);
  const products = stock(random, level, item);
  const [wanted] = products;
  const listing = shuffled(products, random)
    .map(({ code, price }) => `${code}: $${price}`)
    .join("\n");

  function start(): Session {
    let found = false;
    let bought: Product | undefined;
    const search = tool(
      "search",
      "list the products of one kind, each with its code",
      z.object({ kind: z.string() }),
      ({ kind }) => {
        if (!kind.toLowerCase().includes(item)) return { text: "No such kind of product.", error: true };
        found = true;
        return { text: listing };
      },
    );
    const buy = tool(
      "buy",
      "buy the product with this code, and finish",
      z.object({ code: z.string() }),
      ({ code }) => {
        bought = found ? products.find((product) => product.code === code) : undefined;
        return bought ? { text: "Bought." } : { text: "No such code.", error: true };
      },
    );
    return {
      ...toolbox([search, final(buy)]),
      verify() {
        if (bought === wanted) return { reward: 1, success: true };
        if (!bought) return { reward: found ? 0.2 : 0, success: false, feedback: "Nothing was bought." };
        const reward = bought.colour === wanted.colour ? 0.5 : 0.3;
        return { reward, success: false, feedback: "The product does not fit the request." };
      },
    };
  }
  return { prompt: `${pick(ASKS, 1, random)} the ${level === 3 ? "cheapest " : ""}${wanted.name}.`, start };
};
