import type { ToolContext } from '../context.js';
import type { Operations } from '../generated.js';
import { requireWellFormed } from '../strings.js';
import { withProgress } from './progress.js';
import {
  type CallOptions,
  checked,
  invalid,
  type Lifetime,
  request,
  UNRESTRICTED,
  type WorkspacePath,
  workspacePath,
} from './request.js';

export interface CheckpointLimits {
  /** What this workspace's checkpoints may take. The default is 2 GiB. */
  maxBytes?: number | undefined;
  /** The default is 30. */
  maxAgeDays?: number | undefined;
  /** A larger file is not captured. The default is 512 MiB. */
  maxFileSize?: number | undefined;
}

type Summary = Operations['checkpoint_create']['output'];

export interface Checkpoint extends Omit<Summary, 'createdAt'> {
  /** In ISO 8601. */
  createdAt: string;
}

export interface CheckpointOptions extends CallOptions {
  label?: string | undefined;
  /** Called about ten times a second, and once at the end. */
  onProgress?: ((progress: { files: number }) => void) | undefined;
}

interface PathOptions extends CallOptions {
  /** Only these files, and what lies in these folders. */
  paths?: readonly WorkspacePath[] | undefined;
}

export interface ChangesOptions extends PathOptions {
  /** Without it, the disk. */
  to?: string | undefined;
  /** Leaves `patch` empty. */
  statOnly?: boolean | undefined;
}

export interface RestoreOptions extends PathOptions {
  dryRun?: boolean | undefined;
  /** With `false`, what it replaces is not saved first, and is gone for good. That needs no free space. */
  redo?: boolean | undefined;
}

export type CheckpointChanges = Operations['checkpoint_changes']['output'];
export type RestoreOutcome = Operations['checkpoint_take_back']['output'];

export interface CheckpointCalls {
  /** Saves every file that is not ignored, whoever wrote it. */
  checkpoint(options?: CheckpointOptions): Promise<Checkpoint>;
  /** This workspace's, oldest first. */
  checkpoints(options?: CallOptions): Promise<Checkpoint[]>;
  changes(from: string, options?: ChangesOptions): Promise<CheckpointChanges>;
  /** Makes the disk as it was then. Restoring `redo` takes that back. */
  restore(id: string, options?: RestoreOptions): Promise<RestoreOutcome>;
  /** Takes back only what changed between the two, and keeps later work. */
  undo(from: string, to: string, options?: RestoreOptions): Promise<RestoreOutcome>;
  forget(id: string, options?: CallOptions): Promise<void>;
}

export function checkedLimits(
  given: CheckpointLimits | undefined,
): Operations['workspace_open']['input']['checkpoints'] {
  const expected = { maxBytes: 'number', maxAgeDays: 'number', maxFileSize: 'number' } as const;
  const limits = { maxBytes: 2 ** 31, maxAgeDays: 30, maxFileSize: 2 ** 29 };
  const chosen = checked<CheckpointLimits & CallOptions>(given, expected);
  for (const key of Object.keys(limits) as (keyof CheckpointLimits)[]) {
    const value = Math.min(chosen[key] ?? limits[key], Number.MAX_SAFE_INTEGER);
    if (!(value > 0)) throw invalid(`checkpoints.${key} must be a number above 0.`);
    limits[key] = key === 'maxAgeDays' ? value : Math.floor(value);
  }
  return limits;
}

function checkedId(id: unknown): string {
  if (typeof id !== 'string') throw invalid('A checkpoint is named by its id, which is a string.');
  requireWellFormed('id', id);
  return id;
}

function checkedPaths(paths: PathOptions['paths']): ReturnType<typeof workspacePath>[] | undefined {
  if (paths !== undefined && !Array.isArray(paths)) throw invalid('paths must be a list of workspace paths.');
  return paths && Array.from(paths, workspacePath);
}

const withDate = (summary: Summary): Checkpoint => ({
  ...summary,
  createdAt: new Date(summary.createdAt).toISOString(),
});

export function checkpointCalls(handle: number, context: ToolContext, lifetime: Lifetime): CheckpointCalls {
  const underRules = { usesDenyRules: true };
  const takeBack = (from: string, to: string | undefined, options: RestoreOptions | undefined) => {
    const expected = { paths: 'object', dryRun: 'boolean', redo: 'boolean' } as const;
    const { paths, dryRun = false, redo = true, signal } = checked(options, expected);
    const input = { handle, from: checkedId(from), to, paths: checkedPaths(paths), dryRun, redo };
    return request('checkpoint_take_back', input, context, signal, underRules);
  };
  return {
    checkpoint: (options) =>
      lifetime.track(async () => {
        const { label, onProgress, signal } = checked(options, { label: 'string', onProgress: 'function' });
        const made = request('checkpoint_create', { handle, label }, context, signal, underRules);
        const count = () => request('checkpoint_progress', { handle }, UNRESTRICTED, undefined);
        if (onProgress) await withProgress(made, count, (files) => onProgress({ files }));
        return withDate(await made);
      }),
    checkpoints: (options) =>
      lifetime.track(async () =>
        (await request('checkpoint_list', { handle }, context, checked(options, {}).signal)).map(withDate),
      ),
    changes: (from, options) =>
      lifetime.track(() => {
        const expected = { to: 'string', paths: 'object', statOnly: 'boolean' } as const;
        const { to, paths, statOnly = false, signal } = checked(options, expected);
        const input = { handle, from: checkedId(from), to, paths: checkedPaths(paths), statOnly };
        return request('checkpoint_changes', input, context, signal, {
          ...underRules,
          assemble(changes, rows) {
            changes.patch = rows.only() ?? '';
          },
        });
      }),
    restore: (id, options) => lifetime.track(() => takeBack(id, undefined, options)),
    undo: (from, to, options) => lifetime.track(() => takeBack(from, checkedId(to), options)),
    forget: (id, options) =>
      lifetime.track(async () => {
        await request('checkpoint_forget', { handle, id: checkedId(id) }, context, checked(options, {}).signal);
      }),
  };
}
