import type { Limits } from './context.js';
import { aborted, refusal, type ToolError, type ToolResult, toToolError } from './errors.js';
import type { Operations } from './generated.js';
import { roomOnHeap } from './heap.js';
import { addon, type Listener, type Reply, require } from './native.js';
import { Rows } from './rows.js';
import { settingsFor } from './settings.js';
import { SignalBridge } from './signals.js';

/** Results smaller than this are not worth a second look at the heap. */
const LEAST_CHECKED_COST = 2 ** 16;
/** In milliseconds. */
const PATIENCE_AFTER_ABORT = 20;
const LONGEST_TURN = 2;

export interface Request<Data> {
  operation: keyof Operations;
  input: object;
  /** The input's bulk, which would be slow to send as JSON. */
  payload?: string | Uint8Array | undefined;
  /** Puts the answer's bulk in its place. */
  assemble?: ((fields: Data, rows: Rows, bytes: Buffer | null) => void) | undefined;
  /** A change that was made is reported, whatever it costs. */
  isChange: boolean;
  isPreview?: boolean;
}

const pending = new Map<number, Limits>();
let lastId = 0;

const listener: Listener = (id, news) => {
  if (Array.isArray(news)) return news.map((path) => (pending.get(id)?.denies?.(path) === false ? 0 : 1)).join('');
  if (news === null) forget(id);
  else process.emitWarning(news, 'MakaioFsWarning');
  return undefined;
};

const hasExternalStrings = !/^20\.[0-3]\./.test(process.versions.node);
const channel = addon.connect(listener, hasExternalStrings);
/** Settles an aborted call that changes nothing, in case it is in a step that cannot be stopped, such as one regex search. */
const abandon = new Map<number, () => void>();
const signals = new SignalBridge((id) => {
  channel.abort(id);
  if (abandon.has(id)) setTimeout(() => abandon.get(id)?.(), PATIENCE_AFTER_ABORT).unref();
});

// Elsewhere the addon has an exit handler of its own.
if (process.platform === 'win32' && (require('node:worker_threads') as { isMainThread: boolean }).isMainThread) {
  process.on('exit', () => addon.finishChanges());
}

let turnStart: number | undefined;

/** Answers with no thread hop settle as microtasks, so a loop of them would keep timers and I/O from running. */
function hasTimeInTurn(): boolean {
  if (turnStart !== undefined) return performance.now() - turnStart < LONGEST_TURN;
  turnStart = performance.now();
  setImmediate(() => {
    turnStart = undefined;
  });
  return true;
}

function forget(id: number): void {
  const signal = pending.get(id)?.signal;
  pending.delete(id);
  abandon.delete(id);
  if (pending.size === 0) channel.hold(false);
  if (signal) signals.remove(signal, id);
}

function toResult<Data>(request: Request<Data>, reply: Reply | string): ToolResult<Data> {
  if (typeof reply === 'string') return { success: false, error: JSON.parse(reply) as ToolError };
  const [json, heapCost, blocks, numbers, bytes] = reply;
  if (heapCost > LEAST_CHECKED_COST && !request.isChange && heapCost > roomOnHeap()) {
    // Other results have filled the heap since this call began.
    const message = "The answer is too large for this process's free memory. Ask for less, such as with a limit.";
    return { success: false, error: toToolError(refusal('RESOURCE_EXHAUSTED', 'result_too_large', message)) };
  }
  const data = JSON.parse(json) as Data;
  request.assemble?.(data, new Rows(blocks, numbers), bytes);
  return { success: true, data };
}

/** Starts a native call before it returns, so calls queue in the order that they are made. */
export function call<Data>(request: Request<Data>, limits: Limits): Promise<ToolResult<Data>> {
  const { signal } = limits;
  if (signal?.aborted) throw aborted();
  const [inputJson, settingsJson] = [JSON.stringify(request.input), settingsFor(limits, request.isPreview)];
  const atOnce = channel.atOnce[request.operation];
  const reply = atOnce && hasTimeInTurn() && atOnce(inputJson, settingsJson);
  if (reply) return Promise.resolve(toResult(request, reply));
  do lastId = (lastId + 1) % 2 ** 30;
  while (pending.has(lastId));
  const id = lastId;
  if (pending.size === 0) channel.hold(true);
  pending.set(id, limits);
  try {
    if (signal) signals.add(signal, id);
    const result = channel[request.operation](id, inputJson, settingsJson, request.payload).then((reply) =>
      toResult(request, reply),
    );
    if (!signal || request.isChange) return result;
    return new Promise((resolve, reject) => {
      abandon.set(id, () => resolve({ success: false, error: toToolError(aborted()) }));
      result.then(resolve, reject);
    });
  } catch (error) {
    forget(id);
    throw error;
  }
}
