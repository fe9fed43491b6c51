import { existsSync } from 'node:fs';
import { isAbsolute, resolve, sep } from 'node:path';
import { isRecord, type ToolContext } from '../context.js';
import { aborted, type ToolResult } from '../errors.js';
import type { Preview } from '../generated.js';
import type { Workspace } from '../host/workspace.js';
import { previewToolCall } from '../preview.js';
import { createMakaioIgnoreProvider } from '../rules.js';
import { isPath } from '../strings.js';
import type { AnyTool } from '../tool.js';
import { extractToolFilePaths } from '../tool-paths.js';
import { createFilesystemToolset, filesystemToolset, type ToolName } from '../toolset.js';
import { type AgentResult, MOST_COUNTED, toAnswer } from './answers.js';
import { DEFAULT_RESULTS, define, type ToolDefinition, tidy } from './definitions.js';
import { failure } from './failure.js';
import { KnownFiles } from './known-files.js';

export interface ApprovalRequest {
  name: string;
  input: Record<string, unknown>;
  files: Preview['files'];
  /** The call's own. Once it is aborted, the answer no longer counts. */
  signal: AbortSignal | undefined;
}

export interface AgentOptions {
  /** The scope. The first is the working directory. Either this or `workspace` is required. */
  directories?: readonly string[] | undefined;
  workspace?: Workspace | undefined;
  readOnlyDirectories?: readonly string[] | undefined;
  /** By default, all but `read_file` and `delete_file`. */
  tools?: readonly ToolName[] | undefined;
  readOnly?: boolean | undefined;
  /** `true` commits exactly the change shown. `false` or a string refuses it, and the model is told the string. */
  approve?: ((request: ApprovalRequest) => boolean | string | Promise<boolean | string>) | undefined;
  maxResponseBytes?: number | undefined;
  maxImageSide?: number | undefined;
  maxImageBytes?: number | undefined;
  globalIgnorePath?: string | null | undefined;
}

export interface AgentTools {
  readonly definitions: readonly ToolDefinition[];
  /** Takes any name and input, and never throws or rejects. */
  call(name: string, input: unknown, options?: { signal?: AbortSignal | undefined }): Promise<AgentResult>;
}

type Input = Record<string, unknown>;

const SEARCH_DEFAULTS = { limit: DEFAULT_RESULTS };
const DEFAULTS: Record<string, Input> = {
  read_page: { line_numbers: true, start_line: 1 },
  read_image: { part: 1 },
  write_file: { createDirectories: true },
  glob_files: SEARCH_DEFAULTS,
  grep_files: SEARCH_DEFAULTS,
};

async function contextFor(options: AgentOptions): Promise<ToolContext & { constraints: Input }> {
  const {
    directories,
    workspace,
    readOnlyDirectories,
    globalIgnorePath = null,
    tools,
    readOnly,
    approve,
    ...rest
  } = options;
  const { maxResponseBytes = 50_000, maxImageSide = 2000, maxImageBytes = 750_000, ...unknown } = rest;
  if (Object.keys(unknown).length > 0) throw new TypeError(`Unknown option ${Object.keys(unknown)[0]}.`);
  const absolute = (paths: readonly string[] | undefined) => {
    if (paths !== undefined && !(Array.isArray(paths) && paths.every(isPath)))
      throw new TypeError('Directories must be a list of paths.');
    return paths?.map((path) => resolve(path));
  };
  const allowed = absolute(directories);
  const cwd = workspace?.context.cwd ?? allowed?.[0];
  if (cwd === undefined || (workspace && allowed)) throw new TypeError('Pass either directories or workspace.');
  const readOnlyPaths = absolute(readOnlyDirectories);
  // A misspelled one would silently protect nothing.
  const missing = readOnlyPaths?.find((path) => !existsSync(path));
  if (missing) throw new TypeError(`The read-only directory ${missing} does not exist.`);
  const fileAccessRules = await createMakaioIgnoreProvider({ globalIgnorePath })(cwd, allowed);
  const limits = { maxResponseBytes, maxImageSide, maxImageBytes, maxCountedMatches: MOST_COUNTED };
  return {
    cwd,
    constraints: {
      ...workspace?.context.constraints,
      ...limits,
      fileAccessRules,
      readOnlyDirectories: readOnlyPaths,
    },
  };
}

/** Splits an absolute glob into the folder that it starts with and the rest. */
function withRelativeGlob(cwd: string, input: Input, globKey: string, folderKey: string): Input {
  const glob = input[globKey];
  if (typeof glob !== 'string' || !isAbsolute(glob)) return input;
  const plain = glob.slice(0, glob.search(/[*?[{]|$/));
  const end = Math.max(plain.lastIndexOf('/'), plain.lastIndexOf(sep)) + 1;
  // It may narrow the folder that the call names, but never widen it.
  const named = input[folderKey];
  if (typeof named === 'string' && !(resolve(glob.slice(0, end)) + sep).startsWith(resolve(cwd, named) + sep))
    return input;
  return { ...input, [folderKey]: glob.slice(0, end), [globKey]: `./${glob.slice(end)}` };
}

function withDefaults(cwd: string, name: string, input: Input): Input {
  const keys = name === 'glob_files' ? (['pattern', 'cwd'] as const) : (['glob', 'path'] as const);
  return withRelativeGlob(cwd, { ...DEFAULTS[name], ...input }, keys[0], keys[1]);
}

/** An abandoned prompt must not hold up the calls behind it. */
function unlessAborted<Value>(answer: Value | Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const stop = () => reject(aborted());
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop, { once: true });
    Promise.resolve(answer)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', stop));
  });
}

/** File tools for any model, with a scope, the deny rules and limits all set. */
export async function createAgentTools(options: AgentOptions): Promise<AgentTools> {
  if (!isRecord(options)) throw new TypeError('Pass either directories or workspace.');
  const { approve, readOnly, tools: names }: AgentOptions = options;
  const { cwd, constraints } = await contextFor(options);
  const usual = Object.keys(filesystemToolset.tools).filter((name) => name !== 'read_file' && name !== 'delete_file');
  const chosen = Object.values(createFilesystemToolset({ tools: names ?? (usual as ToolName[]) }).tools) as AnyTool[];
  const offered = chosen.filter(({ metadata }) => !readOnly || metadata.annotations.readOnly);
  const tools = new Map(offered.map((tool) => [tool.metadata.name, { tool, definition: define(tool) }]));
  const known = new KnownFiles({ cwd, constraints });
  /** A change may wait for approval, and needs the digests that earlier ones leave, so later calls wait for it. */
  let lastChange: Promise<unknown> | undefined;

  async function change(
    tool: AnyTool,
    input: Input,
    signal: AbortSignal | undefined,
  ): Promise<ToolResult<unknown> | string> {
    const { name } = tool.metadata;
    const replaces = name === 'write_file' && input.append !== true && typeof input.path === 'string';
    const guard = replaces && { expectedDigest: known.digestOf(resolve(cwd, input.path as string)) };
    const context = { cwd, signal, constraints: { ...constraints, ...guard, keepFileForm: true } };
    if (!approve || input.dry_run === true) return tool.execute(input, context);
    // Whoever approves must see all of the change, whatever the model's budget.
    const preview = await previewToolCall(name, input, {
      ...context,
      constraints: { ...context.constraints, maxResponseBytes: undefined },
    });
    if (!preview.success) return preview;
    const verdict = await unlessAborted(
      approve({ name, input: structuredClone(input), files: preview.data.files, signal }),
      signal,
    );
    if (verdict !== true)
      return `The user did not approve this change.${typeof verdict === 'string' ? ` ${verdict}` : ''}`;
    return tool.execute(input, {
      ...context,
      constraints: { ...context.constraints, expectedPreview: preview.data.token },
    });
  }

  async function run(tool: AnyTool, input: Input, signal: AbortSignal | undefined): Promise<AgentResult> {
    const { name, annotations } = tool.metadata;
    const context = { cwd, signal, constraints };
    const isDryRun = input.dry_run === true;
    const isWhole = name === 'read_page' || name === 'read_file' || (name === 'write_file' && input.append !== true);
    const isPartial = !isWhole && !annotations.readOnly && !isDryRun;
    const current =
      isPartial && (await known.currentIn(name === 'move_file' ? [] : extractToolFilePaths(name, input, cwd)));
    const result = await (annotations.readOnly ? tool.execute(input, context) : change(tool, input, signal));
    if (typeof result === 'string') return failure(result);
    const learning = result.success && isWhole && known.learn(result.data as Input);
    if (learning) await learning;
    if (result.success && current)
      await known.follow(result.data as Input, current, name === 'edit_file' || name === 'apply_patch');
    return toAnswer(cwd, name as ToolName, result, isDryRun);
  }

  async function call(name: string, given: unknown, signal: AbortSignal | undefined): Promise<AgentResult> {
    const { tool, definition } = tools.get(name) ?? {};
    if (!tool || !definition)
      return failure(`No tool is named ${String(name)}. The tools are ${[...tools.keys()].join(', ')}.`);
    const tidied = tidy(definition, given);
    if (!isRecord(tidied)) return failure(`The input of ${name} must be an object.`);
    const start = () => run(tool, withDefaults(cwd, name, tidied), signal);
    const answer = lastChange ? lastChange.then(start) : start();
    if (!definition.readOnly) {
      const settled: Promise<unknown> = answer
        .catch(() => {})
        .then(() => {
          if (lastChange === settled) lastChange = undefined;
        });
      lastChange = settled;
    }
    return answer;
  }

  return {
    definitions: Array.from(tools.values(), ({ definition }) => definition),
    call: (name, input, { signal } = {}) =>
      call(name, input, signal).catch((error) =>
        failure(`The call failed: ${error instanceof Error ? error.message : 'unknown cause'}`),
      ),
  };
}
