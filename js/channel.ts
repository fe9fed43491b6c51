import type { Limits } from './context.js';
import { aborted, refusal, type ToolError, type ToolResult, toToolError } from './errors.js';
import { roomOnHeap } from './heap.js';
import { addon, type Listener, require } from './native.js';
import { Rows } from './rows.js';
import { SignalBridge } from './signals.js';

const FAILURE = 1;
const QUESTION = 2;

/** Results smaller than this are not worth a second look at the heap. */
const LEAST_CHECKED_COST = 2 ** 16;

export interface Request<Data> {
  operation: string;
  input: object;
  /** The input's bulk, which would be slow to send as JSON. */
  payload?: string | Uint8Array | undefined;
  /** Puts the answer's bulk in its place. */
  assemble?: ((fields: Data, rows: Rows, bytes: Buffer | null) => void) | undefined;
  /** A change that was made is reported, whatever it costs. */
  isChange: boolean;
}

interface Pending {
  request: Request<never>;
  limits: Limits;
  resolve(result: ToolResult<unknown>): void;
}

const pending = new Map<number, Pending>();
let lastId = 0;

const listener: Listener = (id, kind, json, heapCost, blocks, numbers, bytes) => {
  const call = pending.get(id);
  if (!call) return undefined;
  const { request, limits, resolve } = call;
  if (kind === QUESTION) return (JSON.parse(json) as string[]).map((path) => (limits.denies?.(path) ? 1 : 0)).join('');

  forget(id, limits);
  if (kind === FAILURE) {
    resolve({ success: false, error: JSON.parse(json) as ToolError });
  } else if (heapCost > LEAST_CHECKED_COST && !request.isChange && heapCost > roomOnHeap()) {
    // Other results have filled the heap since this call began.
    const message = "The answer is too large for this process's free memory. Ask for less, such as with a limit.";
    resolve({ success: false, error: toToolError(refusal('RESOURCE_EXHAUSTED', 'result_too_large', message)) });
  } else {
    const data: unknown = JSON.parse(json);
    request.assemble?.(data as never, new Rows(blocks, numbers), bytes);
    resolve({ success: true, data });
  }
  return undefined;
};

const hasExternalStrings = !/^20\.[0-3]\./.test(process.versions.node);
const channel = new addon.Channel(listener, hasExternalStrings);
const signals = new SignalBridge((id) => channel.abort(id));

// Elsewhere the addon has an exit handler of its own.
if (process.platform === 'win32' && (require('node:worker_threads') as { isMainThread: boolean }).isMainThread) {
  process.on('exit', () => addon.finishChanges());
}

function forget(id: number, { signal }: Limits): void {
  pending.delete(id);
  if (pending.size === 0) channel.hold(false);
  if (signal) signals.remove(signal, id);
}

/** Starts a native call before it returns, so calls queue in the order that they are made. */
export function call<Data>(request: Request<Data>, limits: Limits): Promise<ToolResult<Data>> {
  const { signal } = limits;
  if (signal?.aborted) throw aborted();
  const room = { responseBytes: limits.maxResponseBytes, heapBytes: roomOnHeap() };
  const json = JSON.stringify([{ [request.operation]: request.input }, limits.scope, room]);
  do lastId = (lastId + 1) % 2 ** 30;
  while (pending.has(lastId));
  const id = lastId;
  try {
    if (signal) signals.add(signal, id);
    channel.start(id, json, request.payload, limits.denies !== undefined);
  } catch (error) {
    forget(id, limits);
    throw error;
  }
  if (pending.size === 0) channel.hold(true);
  return new Promise((resolve) => pending.set(id, { request, limits, resolve } as Pending));
}
