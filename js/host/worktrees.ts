import { isRecord } from '../context.js';
import { refusal } from '../errors.js';
import { isPath } from '../strings.js';
import {
  ASYNC_DISPOSE,
  absolutePath,
  type CallOptions,
  checked,
  Lifetime,
  type NamedPath,
  request,
  UNRESTRICTED,
} from './request.js';

/** Plain JSON. Store it whole: every field is checked against the worktree's record. */
export interface WorktreeBinding {
  readonly schemaVersion: 1;
  readonly id: string;
  /** The checkout. */
  readonly directory: string;
  /** The top of the working tree that it was made from. */
  readonly source: string;
  readonly gitDirectory: string;
  readonly baseCommit: string;
  readonly branch: string;
}

export interface WorktreeCapture {
  /** From the base to the files on disk. It is empty if they are equal. */
  patch: Buffer;
  files: (NamedPath & { kind: 'added' | 'modified' | 'deleted' | 'type_changed' })[];
  /** SHA-256 of the patch. */
  digest: string;
}

export interface Worktrees {
  create(source: string, options?: CallOptions & { base?: string | undefined }): Promise<WorktreeBinding>;
  /** Verifies ownership, and resets nothing. */
  reopen(binding: WorktreeBinding, options?: CallOptions): Promise<WorktreeBinding>;
  list(options?: CallOptions): Promise<WorktreeBinding[]>;
  capture(binding: WorktreeBinding, options?: CallOptions): Promise<WorktreeCapture>;
  /** Refuses uncommitted work, unless it is exactly the capture that `capturedDigest` names or `force` is set. */
  remove(
    binding: WorktreeBinding,
    options?: CallOptions & { capturedDigest?: string | undefined; force?: boolean | undefined },
  ): Promise<void>;
  /** Waits for the calls under way. The worktrees stay. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

const TEXT_FIELDS = ['id', 'directory', 'source', 'gitDirectory', 'baseCommit', 'branch'];

export function checkedBinding(binding: unknown): WorktreeBinding {
  const copy = isRecord(binding) ? { ...binding } : {};
  const hasItsFields = copy.schemaVersion === 1 && TEXT_FIELDS.every((field) => isPath(copy[field]));
  if (hasItsFields && Object.keys(copy).length === TEXT_FIELDS.length + 1) return copy as unknown as WorktreeBinding;
  throw refusal('PERMISSION_DENIED', 'invalid_binding', 'The binding is not one that create or list returned.');
}

export async function openWorktrees(stateRoot: string, options?: CallOptions): Promise<Worktrees> {
  const root = absolutePath('stateRoot', stateRoot);
  const lifetime = new Lifetime();
  const close = (): Promise<void> => lifetime.close();
  // A record is read only if it has the one version that exists.
  const list = (options?: CallOptions) =>
    request('worktree_list', { stateRoot: root }, UNRESTRICTED, checked(options, {}).signal) as Promise<
      WorktreeBinding[]
    >;
  const about = (binding: unknown) => ({ stateRoot: root, binding: checkedBinding(binding) });

  // Listing also clears what dead processes have left.
  await list(options);
  return {
    create: (source, options) =>
      lifetime.track(async () => {
        const { base, signal } = checked(options, { base: 'string' });
        const input = { stateRoot: root, source: absolutePath('source', source), base };
        return (await request('worktree_create', input, UNRESTRICTED, signal)) as WorktreeBinding;
      }),
    reopen: (binding, options) =>
      lifetime.track(
        async () =>
          (await request(
            'worktree_reopen',
            about(binding),
            UNRESTRICTED,
            checked(options, {}).signal,
          )) as WorktreeBinding,
      ),
    list: (options) => lifetime.track(() => list(options)),
    capture: (binding, options) =>
      lifetime.track(async () => {
        let patch: Buffer = Buffer.alloc(0);
        const captured = await request('worktree_capture', about(binding), UNRESTRICTED, checked(options, {}).signal, {
          assemble(_captured, _rows, bytes) {
            patch = bytes ?? patch;
          },
        });
        return { ...captured, patch };
      }),
    remove: (binding, options) =>
      lifetime.track(async () => {
        const { signal, ...choices } = checked(options, { capturedDigest: 'string', force: 'boolean' });
        await request('worktree_remove', { ...about(binding), ...choices }, UNRESTRICTED, signal);
      }),
    close,
    [ASYNC_DISPOSE]: close,
  };
}
