#!/usr/bin/env node
// Serves the agent tools over MCP's stdio transport.

import { statSync } from 'node:fs';
import { constants, homedir } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type Tool as ListedTool, ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import {
  type AgentOptions,
  type AgentTools,
  createAgentTools,
  filesystemToolset,
  openWorkspace,
  type ToolDefinition,
  type ToolName,
} from '../index.js';
import { Transport } from './transport.js';

const USAGE = `Usage: makaio-fs <dir>... [options]

Serves file tools over MCP on stdin and stdout, confined to the given directories.
Relative paths in calls start from the first. Secrets and whatever a .makaioignore names are denied.

  --read-only               Serve only the tools that change nothing
  --read-only-dir <dir>     A directory that can be read but not changed. May be repeated
  --tools <a,b,...>         Serve only these tools
  --index                   Keep the directories in memory, for faster searches
  --max-response-bytes <n>  The most JSON in one answer (default: 50000)
  --max-image-side <n>      A larger image is scaled down (default: 2000)
  --max-image-bytes <n>     A heavier image is scaled down (default: 750000)
  --help, --version`;

const { version } = filesystemToolset.metadata;
const warn = (message: string): void => console.error(`makaio-fs: ${message}`);

/** A host starts the server without a shell, so nothing else would expand it. */
const absolute = (path: string): string => resolve(path.replace(/^~(?=$|[/\\])/, homedir));

function existing(names: string[]): string[] {
  const isFolder = (name: string) => name !== '' && statSync(absolute(name), { throwIfNoEntry: false })?.isDirectory();
  const [found, missing] = [names.filter(isFolder), names.filter((name) => !isFolder(name))];
  const problems = missing.map((name) => `"${name}" is not a directory.`);
  if (found.length === 0) throw new Error(problems[0] ?? 'Name at least one directory to serve.');
  problems.forEach(warn);
  return found.map(absolute);
}

/** Returns text instead when that is all that was asked for. */
function readArguments(): { options: AgentOptions; directories: string[]; hasIndex: boolean } | string {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      'read-only': { type: 'boolean' },
      'read-only-dir': { type: 'string', multiple: true },
      tools: { type: 'string' },
      index: { type: 'boolean' },
      'max-response-bytes': { type: 'string' },
      'max-image-side': { type: 'string' },
      'max-image-bytes': { type: 'string' },
      help: { type: 'boolean', short: 'h' },
      version: { type: 'boolean' },
    },
  });
  if (values.help) return USAGE;
  if (values.version) return version;
  const limit = (flag: 'max-response-bytes' | 'max-image-side' | 'max-image-bytes'): number | undefined => {
    if (values[flag] === undefined || /^[1-9]\d{0,14}$/.test(values[flag])) return Number(values[flag]) || undefined;
    throw new Error(`--${flag} must be a positive whole number.`);
  };
  const options = {
    readOnly: values['read-only'],
    readOnlyDirectories: values['read-only-dir']?.map(absolute),
    tools: values.tools?.split(',').map((name) => name.trim() as ToolName),
    maxResponseBytes: limit('max-response-bytes'),
    maxImageSide: limit('max-image-side'),
    maxImageBytes: limit('max-image-bytes'),
  };
  return { options, directories: existing(positionals), hasIndex: values.index === true };
}

function describe({ name, description, inputSchema, readOnly }: ToolDefinition): ListedTool {
  const annotations = { readOnlyHint: readOnly, destructiveHint: !readOnly, openWorldHint: false };
  return { name, description, inputSchema: inputSchema as ListedTool['inputSchema'], annotations };
}

function createServer(agent: AgentTools, instructions: string): Server {
  const server = new Server({ name: 'makaio-fs', version }, { capabilities: { tools: {} }, instructions });
  const names = agent.definitions.map(({ name }) => name);
  server.setRequestHandler('tools/list', () => ({ tools: agent.definitions.map(describe) }));
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: input } }, { mcpReq: { signal } }) => {
    if (names.includes(name)) return { ...(await agent.call(name, input, { signal })) };
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      `No tool is named ${name}. The tools are ${names.join(', ')}.`,
    );
  });
  return server;
}

/** Calls are answered meanwhile. It stops at the end of the input, so that it never holds up the exit. */
function index(directories: string[]): void {
  const controller = new AbortController();
  process.stdin.once('end', () => controller.abort());
  for (const directory of directories) {
    openWorkspace(directory)
      .then((workspace) => workspace.index({ signal: controller.signal }))
      .catch((error: Error) => controller.signal.aborted || warn(`${directory} is not indexed. ${error.message}`));
  }
}

try {
  const settings = readArguments();
  if (typeof settings === 'string') console.log(settings);
  else {
    const { options, directories, hasIndex } = settings;
    const agent = await createAgentTools({ ...options, directories });
    const readOnly = options.readOnlyDirectories
      ? ` They can read, but not change, ${options.readOnlyDirectories.join(', ')}.`
      : '';
    const instructions = `These tools work in ${directories.join(', ')}. Relative paths start at ${directories[0]}.${readOnly}`;
    // A signal would end the process in mid-write, where an exit waits for the changes that have begun.
    for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM'] as const)
      process.on(signal, () => process.exit(128 + constants.signals[signal]));
    serveStdio(() => createServer(agent, instructions), { transport: new Transport() });
    if (hasIndex) index(directories);
  }
} catch (error) {
  warn(`${(error as Error).message}\n\n${USAGE}`);
  process.exitCode = 2;
}
