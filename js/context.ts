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
  scope: Settings['scope'];
  expectedPreview?: string | undefined;
  signal?: AbortSignal | undefined;
  maxResponseBytes?: number | undefined;
  maxCountedMatches?: number | undefined;
  maxImageSide?: number | undefined;
  maxImageBytes?: number | undefined;
  expectedDigest?: string | undefined;
  keepFileForm?: boolean;
  denies?: ((path: string) => boolean) | undefined;
}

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

function readCount(constraints: Record<string, unknown>, name: string): number | undefined {
  const value = constraints[name];
  if (value === undefined || value === null) return undefined;
  if (typeof value === 'number' && value >= 0) return value > Number.MAX_SAFE_INTEGER ? undefined : Math.floor(value);
  throw refusal('VALIDATION_FAILED', 'invalid_context', `constraints.${name} must be a number, and not negative.`);
}

function readText(constraints: Record<string, unknown>, name: string): string | undefined {
  const value = constraints[name];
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

const CONSTRAINT_KEYS = [
  'allowedDirectories',
  FILE_ACCESS_RULES_KEY,
  WORKSPACE_KEY,
  'maxFileSize',
  'maxResponseBytes',
  'maxCountedMatches',
  'expectedPreview',
  'expectedDigest',
  'readOnlyDirectories',
];

/** A limit in the wrong place would silently be no limit. */
function refuseMisplaced(context: Record<string, unknown>, constraints: Record<string, unknown>): void {
  for (const key of CONSTRAINT_KEYS) {
    if (context[key] !== undefined && constraints[key] === undefined) {
      throw refusal('VALIDATION_FAILED', 'invalid_context', `${key} belongs in the context's constraints.`);
    }
  }
}

/** Under a workspace, tools get the default rules unless the host passes its own. The host's own calls get none. */
export function readContext(context: unknown, isForHost = false): Limits {
  if (!isRecord(context) || !isPath(context.cwd)) {
    throw refusal('VALIDATION_FAILED', 'invalid_context', 'The context needs a cwd that is a path.');
  }
  const constraints = context.constraints ?? {};
  if (!isRecord(constraints) || constraints instanceof Promise) throw malformed('constraints', 'a plain object');
  refuseMisplaced(context, constraints);
  const rules = constraints[FILE_ACCESS_RULES_KEY] as FileAccessRules | undefined;
  if (rules !== undefined && typeof rules?.isDenied !== 'function') {
    throw malformed(FILE_ACCESS_RULES_KEY, 'an object with an isDenied function');
  }
  const cwd = absolute(context.cwd);
  const needsDefaults = constraints[WORKSPACE_KEY] !== undefined && !isForHost;
  const nativeRules = rules ? nativeRulesOf(rules) : needsDefaults ? { cwd } : undefined;
  const denies = rules && !nativeRules ? guarded(rules) : undefined;
  const ownList = rules?.allowedDirectories;
  return {
    scope: {
      cwd,
      allowed: readPaths('allowedDirectories', ownList === undefined ? constraints.allowedDirectories : ownList),
      readOnly: readPaths('readOnlyDirectories', constraints.readOnlyDirectories),
      rules: nativeRules,
      ruleFiles: denies && [...globalRuleFiles],
      // The addon refuses one that is malformed, and null must not pass for none.
      workspace: (constraints[WORKSPACE_KEY] === null ? false : constraints[WORKSPACE_KEY]) as
        | WorkspaceConfig
        | undefined,
      maxFileSize: readCount(constraints, 'maxFileSize'),
    },
    expectedPreview: readText(constraints, 'expectedPreview'),
    signal: readSignal(context.signal),
    maxResponseBytes: readCount(constraints, 'maxResponseBytes'),
    maxCountedMatches: readCount(constraints, 'maxCountedMatches'),
    maxImageSide: readCount(constraints, 'maxImageSide'),
    maxImageBytes: readCount(constraints, 'maxImageBytes'),
    expectedDigest: constraints.expectedDigest === null ? '' : readText(constraints, 'expectedDigest'),
    keepFileForm: constraints.keepFileForm === true,
    denies,
  };
}
