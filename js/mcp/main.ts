#!/usr/bin/env node
// Serves the toolset over MCP's stdio transport.

import { statSync } from 'node:fs';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type CallToolResult, type Tool as ListedTool, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import {
  createMakaioIgnoreProvider,
  filesystemToolset,
  formatToolResult,
  readOnlyFilesystemToolset,
  type Tool,
  type ToolData,
  type ToolName,
  type ToolResult,
} from '../index.js';

const USAGE = `Usage: makaio-fs <dir>... [options]

Serves file tools over MCP on stdin and stdout, confined to the given directories.
Relative paths in calls start from the first. Secrets and whatever a .makaioignore names are denied.

  --read-only               Serve only the tools that change nothing
  --max-response-bytes <n>  The most JSON in one answer (default: 50000)
  --help, --version`;

// Model providers reject images past these.
const LARGEST_IMAGE = 3.75 * 2 ** 20;
const LONGEST_SIDE = 8000;

type AnyTool = Tool<ToolName, z.ZodType, z.ZodType>;

interface Settings {
  directories: [string, ...string[]];
  tools: Record<string, AnyTool>;
  maxResponseBytes: number;
}

/** Returns text instead when that is all that was asked for. */
function readArguments(): Settings | string {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      'read-only': { type: 'boolean' },
      'max-response-bytes': { type: 'string' },
      help: { type: 'boolean', short: 'h' },
      version: { type: 'boolean' },
    },
  });
  if (values.help) return USAGE;
  if (values.version) return filesystemToolset.metadata.version;
  const [first, ...others] = positionals.map((directory) => {
    if (directory && statSync(directory, { throwIfNoEntry: false })?.isDirectory()) return resolve(directory);
    throw new Error(`"${directory}" is not a directory.`);
  });
  if (!first) throw new Error('Name at least one directory to serve.');
  const maxResponseBytes = Number(values['max-response-bytes'] ?? 50_000);
  if (!Number.isSafeInteger(maxResponseBytes) || maxResponseBytes < 1)
    throw new Error('--max-response-bytes must be a positive whole number.');
  const { tools } = values['read-only'] ? readOnlyFilesystemToolset : filesystemToolset;
  return { directories: [first, ...others], tools, maxResponseBytes };
}

function describe({ metadata: { name, description, annotations }, inputSchema }: AnyTool): ListedTool {
  return {
    name,
    description,
    inputSchema: z.toJSONSchema(inputSchema, { io: 'input' }) as ListedTool['inputSchema'],
    annotations: {
      readOnlyHint: annotations.readOnly === true,
      destructiveHint: annotations.destructive === true,
      openWorldHint: false,
    },
  };
}

const failure = (text: string): CallToolResult => ({ isError: true, content: [{ type: 'text', text }] });

function toCallResult(name: ToolName, result: ToolResult<unknown>, isDryRun: boolean): CallToolResult {
  if (name === 'read_image' && result.success) {
    const { path, size, width, height } = result.data as ToolData<'read_image'>;
    if (size > LARGEST_IMAGE || Math.max(width, height) > LONGEST_SIDE) {
      return failure(
        `${path} is ${width}x${height} and ${size} bytes, and models take at most 8,000 px a side and 3.75 MiB. Make a smaller copy.`,
      );
    }
  }
  const content = formatToolResult(name, result as never);
  if (isDryRun && result.success && content.type === 'text')
    content.text = `Dry run: nothing was changed.\n${content.text}`;
  return { isError: !result.success, content: [content] };
}

function createServer({ directories, tools, maxResponseBytes }: Settings): Server {
  const [cwd] = directories;
  const provider = createMakaioIgnoreProvider();
  const instructions = `These tools work only in ${directories.join(', ')}. The working directory is ${cwd}.`;
  const server = new Server(
    { name: 'makaio-fs', version: filesystemToolset.metadata.version },
    { capabilities: { tools: {} }, instructions },
  );
  server.setRequestHandler('tools/list', () => ({ tools: Object.values(tools).map(describe) }));
  server.setRequestHandler(
    'tools/call',
    async ({ params: { name, arguments: input = {} } }, { mcpReq: { signal } }) => {
      const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
      if (!tool) return failure(`No tool is named ${name}. The tools are ${Object.keys(tools).join(', ')}.`);
      const constraints = { fileAccessRules: await provider(cwd, directories), maxResponseBytes };
      const isDryRun = input.dry_run === true && 'dry_run' in (tool.inputSchema as z.ZodObject).shape;
      return toCallResult(tool.metadata.name, await tool.execute(input, { cwd, signal, constraints }), isDryRun);
    },
  );
  return server;
}

try {
  const settings = readArguments();
  if (typeof settings === 'string') console.log(settings);
  else {
    // A signal would end the process in mid-write, where an exit waits for the changes that have begun.
    for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM'] as const)
      process.on(signal, () => process.exit(128 + constants.signals[signal]));
    serveStdio(() => createServer(settings));
  }
} catch (error) {
  console.error(`makaio-fs: ${(error as Error).message}\n\n${USAGE}`);
  process.exitCode = 2;
}
