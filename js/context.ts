import { refusal } from './errors.js';
import type { Settings } from './generated.js';
import { FILE_ACCESS_RULES_KEY, type FileAccessRules, globalRuleFiles, nativeRulesOf } from './rules.js';
import { absolute, isPath } from './strings.js';

export const WORKSPACE_KEY = 'filesystemWorkspace';

/** The part of a Makaio context that these tools read. */
export interface ToolContext {
  readonly cwd: string;
  readonly signal?: AbortSignal | undefined;
  readonly constraints?: Constraints | Readonly<Record<string, unknown>> | undefined;
  readonly env?: unknown;
  readonly platform?: unknown;
}

export interface Constraints {
  /** Absent allows every path, and an empty list allows none. */
  readonly allowedDirectories?: readonly string[] | undefined;
  /** Trees that can be read but not changed, inside or beside the allowed ones. */
  readonly readOnlyDirectories?: readonly string[] | undefined;
  readonly fileAccessRules?: FileAccessRules | undefined;
  /** The most bytes in a file that is read or written. */
  readonly maxFileSize?: number | undefined;
  /** The most bytes of JSON in an answer. */
  readonly maxResponseBytes?: number | undefined;
  /** A search may stop counting at this many matches, once its page is settled. */
  readonly maxCountedMatches?: number | undefined;
  /** A larger image is scaled to fit. */
  readonly maxImageSide?: number | undefined;
  readonly maxImageBytes?: number | undefined;
  /** `write_file` replaces only a file that has this SHA-256, and with `null` none. */
  readonly expectedDigest?: string | null | undefined;
  /** `write_file` keeps a file's BOM and its one kind of line ending. */
  readonly keepFileForm?: boolean | undefined;
  /** The token from `previewToolCall`. A change is made only if it is still exactly that one. */
  readonly expectedPreview?: string | undefined;
}

export type WorkspaceConfig = NonNullable<Settings['scope']['workspace']>;

export interface Limits {
  /** What the addon is told. The room on the heap is added when it is sent. */
  settings: Omit<Settings, 'budget' | 'isPreview'> & { budget: Omit<Settings['budget'], 'heapBytes'> };
  signal?: AbortSignal | undefined;
  denies?: ((path: string) => boolean) | undefined;
}

type Key = keyof Constraints | typeof WORKSPACE_KEY;
type Lookup = (key: Key) => unknown;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function malformed(what: string, expected: string): Error {
  return refusal('PERMISSION_DENIED', 'invalid_scope', `All access is denied, because ${what} is not ${expected}.`);
}

export function readSignal(signal: unknown): AbortSignal | undefined {
  if (signal === undefined || signal === null) return undefined;
  const { addEventListener, removeEventListener } = signal as AbortSignal;
  if (typeof addEventListener === 'function' && typeof removeEventListener === 'function') return signal as AbortSignal;
  throw refusal('VALIDATION_FAILED', 'invalid_context', 'signal must be an AbortSignal.');
}

function readCount(get: Lookup, name: Key): number | undefined {
  const value = get(name);
  if (value === undefined || value === null) return undefined;
  if (typeof value === 'number' && value >= 0) return value > Number.MAX_SAFE_INTEGER ? undefined : Math.floor(value);
  throw refusal('VALIDATION_FAILED', 'invalid_context', `constraints.${name} must be a number, and not negative.`);
}

function readText(get: Lookup, name: Key): string | undefined {
  const value = get(name);
  if (value === undefined || (typeof value === 'string' && value.isWellFormed())) return value;
  throw refusal('VALIDATION_FAILED', 'invalid_context', `constraints.${name} must be a string.`);
}

function readPaths(name: string, list: unknown): string[] | undefined {
  if (list === undefined) return undefined;
  const copy: unknown[] | undefined = Array.isArray(list) ? [...list] : undefined;
  if (copy?.every(isPath)) return copy;
  throw malformed(name, 'a list of paths');
}

/** Whatever is not a plain "no" denies. */
function guarded(rules: FileAccessRules): (path: string) => boolean {
  return (path) => {
    try {
      const verdict: unknown = rules.isDenied(path);
      if (verdict instanceof Promise) verdict.catch(() => {});
      return Boolean(verdict);
    } catch {
      return true;
    }
  };
}

/** A limit in the wrong place would silently be no limit, so asking for one also checks that. */
function lookupIn(context: Record<string, unknown>, constraints: Record<string, unknown>): Lookup {
  return (key) => {
    const value = constraints[key];
    if (value !== undefined || context[key] === undefined) return value;
    throw refusal('VALIDATION_FAILED', 'invalid_context', `${key} belongs in the context's constraints.`);
  };
}

/** Under a workspace, tools get the default rules unless the host passes its own. The host's own calls get none. */
export function readContext(context: unknown, isForHost = false): Limits {
  if (!isRecord(context) || !isPath(context.cwd)) {
    throw refusal('VALIDATION_FAILED', 'invalid_context', 'The context needs a cwd that is a path.');
  }
  const constraints = context.constraints ?? {};
  if (!isRecord(constraints) || constraints instanceof Promise) throw malformed('constraints', 'a plain object');
  const get = lookupIn(context, constraints);
  const [allowed, workspace] = [get('allowedDirectories'), get(WORKSPACE_KEY)];
  const rules = get(FILE_ACCESS_RULES_KEY) as FileAccessRules | undefined;
  if (rules !== undefined && typeof rules?.isDenied !== 'function') {
    throw malformed(FILE_ACCESS_RULES_KEY, 'an object with an isDenied function');
  }
  const cwd = absolute(context.cwd);
  const needsDefaults = workspace !== undefined && !isForHost;
  const nativeRules = rules ? nativeRulesOf(rules) : needsDefaults ? { cwd } : undefined;
  const denies = rules && !nativeRules ? guarded(rules) : undefined;
  const ownList = rules?.allowedDirectories;
  const settings: Limits['settings'] = {
    scope: {
      cwd,
      allowed: readPaths('allowedDirectories', ownList === undefined ? allowed : ownList),
      readOnly: readPaths('readOnlyDirectories', get('readOnlyDirectories')),
      rules: nativeRules,
      ruleFiles: denies && [...globalRuleFiles],
      // The addon refuses one that is malformed, and null must not pass for none.
      workspace: (workspace === null ? false : workspace) as WorkspaceConfig | undefined,
      maxFileSize: readCount(get, 'maxFileSize'),
    },
    budget: {
      responseBytes: readCount(get, 'maxResponseBytes'),
      countedMatches: readCount(get, 'maxCountedMatches'),
      imageSide: readCount(get, 'maxImageSide'),
      imageBytes: readCount(get, 'maxImageBytes'),
    },
    hasPredicate: denies !== undefined,
    expectedPreview: readText(get, 'expectedPreview'),
    writeRules: {
      expectedDigest: get('expectedDigest') === null ? '' : readText(get, 'expectedDigest'),
      keepsForm: get('keepFileForm') === true,
    },
  };
  return { settings, signal: readSignal(context.signal), denies };
}
