import { createRequire } from 'node:module';
import type { Operations } from './generated.js';

/** Hears when a call settles, or a warning. Given paths, it answers with a `0` or `1` for each. */
export type Listener = (id: number, news: string[] | string | null) => string | undefined;

/** See `src/node/values.rs`. */
export type Reply = [
  json: string,
  heapCost: number,
  blocks: string[],
  numbers: Uint32Array | null,
  bytes: Buffer | null,
];

/** A failure resolves to the error's JSON. */
type NativeOperation = (
  id: number,
  input: string,
  settings: string,
  payload?: string | Uint8Array,
) => Promise<Reply | string>;

interface Addon {
  connect(
    listener: Listener,
    hasExternalStrings: boolean,
  ): Record<keyof Operations, NativeOperation> & {
    atOnce: Partial<Record<keyof Operations, (input: string, settings: string) => Reply | null>>;
    abort(id: number): void;
    hold(isHeld: boolean): void;
  };
  DenyRules: new (config: string) => { denies(path: string): boolean };
  defaultDeniedPatterns(): string[];
  pathsOf(name: keyof Operations, fields: string, payload: string | undefined): string[];
  finishChanges(): void;
}

export const require: NodeJS.Require = createRequire(import.meta.url);

const ABIS: Partial<Record<NodeJS.Platform, string[]>> = { linux: ['-gnu', '-musl'], win32: ['-msvc'] };

const NAME = '@makaio/tools-filesystem';

/** A bundler moves this code out of its package. */
function isBundled(): boolean {
  try {
    return (require('../package.json') as { name?: string }).name !== NAME;
  } catch {
    return true;
  }
}

/** Tries a binary built from source, the prebuilt package, and then that package's binary copied beside a bundle. */
function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const targets = (ABIS[process.platform] ?? ['']).map((abi) => platform + abi);
  const packages = targets.map((target) => `${NAME}-${target}`);
  const beside = (target: string) => `./tools-filesystem.${target}.node`;
  let cause: Error | undefined;
  for (const candidate of new Set([beside(platform), ...packages, ...targets.map(beside)])) {
    try {
      return require(candidate) as Addon;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') cause ??= error as Error;
    }
  }
  const orBuild = 'or build it from source with "npm run build"';
  let why = `${packages.join(' or ')} is not installed. Reinstall on this machine without --omit=optional, ${orBuild}`;
  if (cause) why = `its binary did not load: ${cause.message}. Reinstall it on this machine, ${orBuild}`;
  else if (isBundled()) {
    why =
      `it was bundled without its binary. Mark the package as external (for esbuild, --external:${NAME}), ` +
      `or copy its tools-filesystem.${platform}*.node file beside the bundle`;
  }
  throw new Error(`${NAME} cannot start on ${platform}: ${why}.`, { cause });
}

export const addon: Addon = load();
