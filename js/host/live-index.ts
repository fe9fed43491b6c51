import type { ToolContext } from '../context.js';
import type { Operations } from '../generated.js';
import { withProgress } from './progress.js';
import {
  ASYNC_DISPOSE,
  type CallOptions,
  checked,
  invalid,
  Lifetime,
  release,
  request,
  UNRESTRICTED,
} from './request.js';

export type IndexStatus = Operations['index_status']['output'];

export interface IndexOptions extends CallOptions {
  /** Called about ten times a second, and once when the index is ready. */
  onProgress?: ((progress: { files: number }) => void) | undefined;
  /** Past this, further files are read and further folders listed by each call. The default is 1 GiB. */
  maxMemoryBytes?: number | undefined;
}

/** Its fields are as of the moment that it became ready. */
export interface LiveIndex extends Readonly<IndexStatus> {
  /** The same fields, as they are now. */
  status(): Promise<IndexStatus>;
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export async function openIndex(
  context: ToolContext,
  stateRoot: string | undefined,
  options: IndexOptions | undefined,
  onClose: (index: LiveIndex) => void,
): Promise<LiveIndex> {
  const {
    signal,
    onProgress,
    maxMemoryBytes = 2 ** 30,
  } = checked(options, { onProgress: 'function', maxMemoryBytes: 'number' });
  if (!Number.isSafeInteger(maxMemoryBytes) || maxMemoryBytes < 0)
    throw invalid('maxMemoryBytes must be a number of bytes.');
  const handle = await request('index_open', {}, context, signal);
  const status = () => request('index_status', { handle }, UNRESTRICTED, undefined);
  try {
    const built = request('index_build', { handle, stateRoot, maxMemoryBytes }, context, signal);
    const ready = await withProgress(built, status, onProgress && (({ files }) => onProgress({ files })));
    const lifetime = new Lifetime();
    const close = () => lifetime.close(() => release(handle).then(() => onClose(index)));
    const index: LiveIndex = { ...ready, status: () => lifetime.track(status), close, [ASYNC_DISPOSE]: close };
    return index;
  } catch (error) {
    await release(handle);
    throw error;
  }
}
