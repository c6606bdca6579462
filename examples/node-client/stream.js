// Streams pictures to a facewire server, and prints one line of JSON for each.

import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const USAGE = `Usage: node stream.js [--server HOST:PORT] [--collection NAME] [--plugin NAME]... [--aligned] [PATH...]
With no PATH, paths are read from standard input, one a line.`;

const OPTIONS = {
  server: { type: "string", default: process.env.FACEWIRE_SERVER || "127.0.0.1:50051" },
  collection: { type: "string" },
  plugin: { type: "string", multiple: true },
  aligned: { type: "boolean" },
  help: { type: "boolean" },
};

const FAILED = 2;

function connect(address) {
  const definition = protoLoader.loadSync("facewire/v1/recognition.proto", {
    includeDirs: [join(import.meta.dirname, "../../proto")],
    longs: Number,
    defaults: true, // Zeros and empty lists are not sent, so fill them in.
  });
  const { RecognitionService } = grpc.loadPackageDefinition(definition).facewire.v1;
  const authorities = process.env.FACEWIRE_TLS_CA;
  const credentials = authorities
    ? grpc.credentials.createSsl(authorities === "system" ? null : readFileSync(authorities))
    : grpc.credentials.createInsecure();
  // To a proxy, this machine's address would mean the proxy's own.
  const local = /^(localhost|127(\.\d+){3}|\[::1\]):/i.test(address);
  return new RecognitionService(address, credentials, { "grpc.enable_http_proxy": local ? 0 : 1 });
}

function complain(message) {
  console.error(message);
  process.exitCode = FAILED;
}

function fail(error) {
  complain(error.message);
  process.exit(); // Standard input may still be open.
}

async function stream(client, options, paths) {
  const waiting = []; // The paths sent and not yet answered. Results come in the same order.

  async function* requests() {
    yield { config: { options } };
    for await (const path of paths) {
      const encoded = await readFile(path).catch((error) => complain(error.message));
      if (encoded) {
        waiting.push(path);
        yield { frame: { image: { encoded } } };
      }
    }
  }

  async function* lines(results) {
    for await (const { faces, error } of results) {
      const path = waiting.shift();
      if (error) complain(`${path}: ${error.message} [${error.reason}]`);
      yield `${JSON.stringify({ path, faces, error })}\n`;
    }
  }

  const metadata = new grpc.Metadata();
  if (process.env.FACEWIRE_API_KEY) metadata.set("authorization", `Bearer ${process.env.FACEWIRE_API_KEY}`);
  // A pipeline takes the next file only when the call has room for it, and the next result only when
  // the output has. A bare loop of call.write() would hold every file in memory.
  const call = client.streamAnalyze(metadata).on("error", fail); // The pipeline would wait for more input.
  await pipeline(requests, call, lines, process.stdout);
}

async function* standardInput() {
  for await (const line of createInterface({ input: process.stdin })) if (line) yield line;
}

try {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (values.help) {
    console.log(USAGE);
  } else {
    const options = { collection: values.collection, plugins: values.plugin, aligned: values.aligned };
    const client = connect(values.server);
    await stream(client, options, positionals.length ? positionals : standardInput());
    client.close();
  }
} catch (error) {
  fail(error);
}
