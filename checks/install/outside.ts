/** Stands in for a closed network: a proxy that refuses all, and prints its port and then what it was asked for. */
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const server = createServer()
  .on("connect", (request, socket) => {
    console.log(request.url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  })
  .listen(0, "127.0.0.1", () => console.log(String((server.address() as AddressInfo).port)));
