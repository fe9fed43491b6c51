import { readSignal, WORKSPACE_KEY, type WorkspaceConfig } from '../context.js';
import { aborted } from '../errors.js';
import type { ToolData } from '../format.js';
import type { EntryType } from '../tools/list-directory.js';
import { type CheckpointCalls, type CheckpointLimits, checkedLimits, checkpointCalls } from './checkpoints.js';
import { type IndexOptions, type LiveIndex, openIndex } from './live-index.js';
import {
  ASYNC_DISPOSE,
  absolutePath,
  type CallOptions,
  checked,
  invalid,
  Lifetime,
  type NamedPath,
  release,
  request,
  textOrBytes,
  UNRESTRICTED,
  type WorkspacePath,
  workspacePath,
} from './request.js';
import { type Watch, watchOn } from './watch.js';
import { checkedBinding, type WorktreeBinding } from './worktrees.js';

export interface WorkspaceOptions extends CallOptions {
  /** The host's own folders, which the workspace can neither see nor change. */
  stateRoot?: string | undefined;
  privatePaths?: readonly string[] | undefined;
  /** Needed to open a worktree, since that lies in `stateRoot`. */
  binding?: WorktreeBinding | undefined;
  /** An earlier `directoryIdentity`. */
  expectedIdentity?: string | undefined;
  checkpoints?: CheckpointLimits | undefined;
}

export interface WorkspaceEntry extends NamedPath {
  kind: EntryType;
  ignored: boolean;
}

export interface WorkspacePage {
  entries: WorkspaceEntry[];
  next: string | null;
}

type Content =
  | { kind: 'text'; content: string }
  | { kind: 'image'; mimeType: string; data: string }
  | { kind: 'binary'; size: number };

export type FileCapture =
  (Content & { version: string; digest: string }) | { kind: 'absent' } | { kind: 'changed' } | { kind: 'unsupported' };

export interface WriteOutcome {
  bytesWritten: number;
  created: boolean;
  version: string;
  /** The whole old file, if it was text. */
  previousContent?: string | undefined;
}

type Versioned = CallOptions & { expectedVersion?: string | undefined };

export interface Workspace extends CheckpointCalls {
  /** Tells this folder from a later one at the same path. */
  readonly directoryIdentity: string;
  /** Confines any tool to this workspace. It is plain JSON. */
  readonly context: { readonly cwd: string; readonly constraints: Readonly<Record<string, unknown>> };
  /** Returns `workspace:v1:<uuid>`, and creates the marker if there is none. */
  prepareIdentity(options?: CallOptions): Promise<string>;
  list(path?: WorkspacePath, options?: CallOptions & { cursor?: string | null | undefined }): Promise<WorkspacePage>;
  capture(path: WorkspacePath, options?: Versioned): Promise<FileCapture>;
  write(path: WorkspacePath, content: string | Uint8Array, options?: Versioned): Promise<WriteOutcome>;
  applyPatch(
    patch: string | Uint8Array,
    options?: CallOptions & { dryRun?: boolean | undefined },
  ): Promise<ToolData<'apply_patch'>>;
  /** Resolves once every later change is sure to be seen. */
  watch(path?: WorkspacePath, options?: CallOptions & { recursive?: boolean | undefined }): Promise<Watch>;
  /** Makes the folder live: searches, listings and git calls in it then answer from memory, and are never stale. */
  index(options?: IndexOptions): Promise<LiveIndex>;
  /** Closes its watches and indexes, and waits for the calls under way. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export async function openWorkspace(directory: string, options?: WorkspaceOptions): Promise<Workspace> {
  const expected = {
    stateRoot: 'string',
    privatePaths: 'object',
    binding: 'object',
    expectedIdentity: 'string',
    checkpoints: 'object',
  } as const;
  const { stateRoot, privatePaths = [], binding, expectedIdentity, checkpoints, signal } = checked(options, expected);
  if (!Array.isArray(privatePaths)) throw invalid('privatePaths must be a list of paths.');
  const input = {
    directory: absolutePath('directory', directory),
    stateRoot: stateRoot === undefined ? undefined : absolutePath('stateRoot', stateRoot),
    privatePaths: Array.from(privatePaths, (path) => absolutePath('Each of privatePaths', path)),
    binding: binding && checkedBinding(binding),
    expectedIdentity,
    checkpoints: checkedLimits(checkpoints),
  };
  const { handle, config } = await request('workspace_open', input, UNRESTRICTED, signal);
  return workspaceOn(handle, config, input.stateRoot);
}

function workspaceOn(handle: number, config: WorkspaceConfig, stateRoot: string | undefined): Workspace {
  const contextOf = (held: WorkspaceConfig) => ({ cwd: held.directory, constraints: { [WORKSPACE_KEY]: held } });
  // The caller gets a copy, which it may change.
  const context = contextOf(config);
  const lifetime = new Lifetime();
  const children = new Set<Watch | LiveIndex>();
  const close = (): Promise<void> =>
    lifetime.close(async () => {
      await Promise.all(Array.from(children, (child) => child.close()));
      await release(handle);
    });

  return {
    directoryIdentity: config.identity,
    context: contextOf(structuredClone(config)),
    prepareIdentity: (options) =>
      lifetime.track(() => request('workspace_identity', {}, context, checked(options, {}).signal)),
    list: (path, options) =>
      lifetime.track(() => {
        const { cursor, signal } = checked(options, { cursor: 'string' });
        return request(
          'workspace_list',
          { path: workspacePath(path ?? ''), cursor: cursor ?? undefined },
          context,
          signal,
        );
      }),
    capture: (path, options) =>
      lifetime.track(() => {
        const { expectedVersion, signal } = checked(options, { expectedVersion: 'string' });
        return request('workspace_capture', { path: workspacePath(path), expectedVersion }, context, signal, {
          assemble(capture, rows) {
            if (capture.kind === 'text') capture.content = rows.only() ?? '';
            if (capture.kind === 'image') capture.data = rows.only() ?? '';
          },
        });
      }),
    write: (path, content, options) =>
      lifetime.track(() => {
        const { expectedVersion, signal } = checked(options, { expectedVersion: 'string' });
        return request(
          'workspace_write',
          { path: workspacePath(path), content: '', isText: typeof content === 'string', expectedVersion },
          context,
          signal,
          {
            payload: textOrBytes('content', content),
            assemble(outcome, rows) {
              if (outcome.previousContent !== undefined) outcome.previousContent = rows.only() ?? '';
            },
          },
        );
      }),
    applyPatch: (patch, options) =>
      lifetime.track(() => {
        const { dryRun = false, signal } = checked(options, { dryRun: 'boolean' });
        return request('workspace_patch', { patch: '', dry_run: dryRun }, context, signal, {
          payload: textOrBytes('patch', patch),
        });
      }),
    watch: (path, options) =>
      lifetime.track(async () => {
        const { recursive = false, signal } = checked(options, { recursive: 'boolean' });
        const held = await request('watch_open', { path: workspacePath(path ?? ''), recursive }, context, signal);
        const watch = watchOn(held, readSignal(signal), () => children.delete(watch));
        children.add(watch);
        if (!signal?.aborted) return watch;
        await watch.close();
        throw aborted();
      }),
    index: (options) =>
      lifetime.track(async () => {
        const index = await openIndex(context, stateRoot, options, (closed) => children.delete(closed));
        children.add(index);
        return index;
      }),
    ...checkpointCalls(handle, context, lifetime),
    close,
    [ASYNC_DISPOSE]: close,
  };
}
