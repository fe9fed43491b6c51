import { resolve } from 'node:path';
import { call, type Request } from '../channel.js';
import { isRecord, readContext, type ToolContext } from '../context.js';
import { FilesystemError, refusal, toToolError } from '../errors.js';
import type { Operations } from '../generated.js';
import { isPath, requireWellFormed } from '../strings.js';

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

/** `bytesBase64` is the exact path, when that is not UTF-8. */
export interface NamedPath {
  path: string;
  bytesBase64?: string | undefined;
}

/** Relative to the workspace, with `/`. The root is `''`. A listed entry can be passed as it is. */
export type WorkspacePath = string | NamedPath | { bytesBase64: string };

/** Node 20 gained the symbol in a minor release. Compilers fall back on this one. */
export const ASYNC_DISPOSE: typeof Symbol.asyncDispose = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose');

/** For calls that name only absolute paths. */
export const UNRESTRICTED: ToolContext = { cwd: resolve('/') };

export function invalid(message: string): FilesystemError {
  return refusal('VALIDATION_FAILED', 'invalid_input', message);
}

type Extras<Data> = Pick<Request<Data>, 'payload' | 'assemble'> & { usesDenyRules?: boolean };

export async function request<Name extends keyof Operations>(
  operation: Name,
  input: Operations[Name]['input'],
  context: ToolContext,
  signal: unknown,
  { usesDenyRules, ...extras }: Extras<Operations[Name]['output']> = {},
): Promise<Operations[Name]['output']> {
  try {
    const result = await call(
      { operation, input, isChange: true, ...extras },
      readContext({ ...context, signal }, !usesDenyRules),
    );
    if (result.success) return result.data;
    throw new FilesystemError(result.error);
  } catch (thrown) {
    throw thrown instanceof FilesystemError ? thrown : new FilesystemError(toToolError(thrown));
  }
}

type Expected<Options> = {
  [Key in Exclude<keyof Options, 'signal'>]-?: 'string' | 'boolean' | 'number' | 'function' | 'object';
};

/** Refuses unknown keys, so that a misspelled `dryRun` cannot become a write. `null` is absent. */
export function checked<Options extends CallOptions>(
  options: Options | undefined,
  expected: Expected<Options>,
): Options {
  const given = options ?? {};
  if (!isRecord(given)) throw invalid('The options must be an object.');
  const present = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  const types: Record<string, string> = { ...expected, signal: 'object' };
  for (const [key, value] of present) {
    if (!Object.hasOwn(types, key))
      throw invalid(`Unknown option ${key}. The options are ${Object.keys(types).join(', ')}.`);
    if (typeof value !== types[key]) throw invalid(`The option ${key} must be of type ${types[key]}.`);
    if (typeof value === 'string') requireWellFormed(key, value);
  }
  return Object.fromEntries(present) as unknown as Options;
}

export function absolutePath(name: string, path: unknown): string {
  if (isPath(path)) return resolve(path);
  throw invalid(`${name} must be a path.`);
}

export function workspacePath(path: unknown): Partial<NamedPath> {
  if (isRecord(path) && typeof path.bytesBase64 === 'string') return { bytesBase64: path.bytesBase64 };
  const text = isRecord(path) ? path.path : path;
  if (typeof text !== 'string') throw invalid('A workspace path must be a string or { bytesBase64 }.');
  requireWellFormed('path', text);
  return { path: text };
}

export function textOrBytes(name: string, value: unknown): string | Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (typeof value !== 'string') throw invalid(`${name} must be a string or a Uint8Array.`);
  requireWellFormed(name, value);
  return value;
}

/** Frees what the addon holds open under `handle`. */
export async function release(handle: number): Promise<void> {
  await request('release', { handle }, UNRESTRICTED, undefined);
}

/** The calls under way on a handle, which closing it waits for. */
export class Lifetime {
  readonly #calls = new Set<Promise<unknown>>();
  #closed: Promise<void> | undefined;

  get isClosed(): boolean {
    return this.#closed !== undefined;
  }

  /** Runs `start` at once, so that calls queue in the order that they are made. */
  async track<Result>(start: () => Promise<Result>): Promise<Result> {
    if (this.#closed) throw refusal('VALIDATION_FAILED', 'closed', 'This handle is closed.');
    const underway = start();
    this.#calls.add(underway);
    try {
      return await underway;
    } finally {
      this.#calls.delete(underway);
    }
  }

  close(finish?: () => Promise<void>): Promise<void> {
    this.#closed ??= Promise.allSettled(this.#calls).then(() => finish?.());
    return this.#closed;
  }
}
