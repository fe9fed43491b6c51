import {
  type JSONRPCMessage,
  type Transport as McpTransport,
  ProtocolErrorCode,
  parseJSONRPCMessage,
} from '@modelcontextprotocol/server';

const LARGEST_REQUEST = 64 * 2 ** 20;
/** Clients put a request's id at one end or the other. */
const ID_AT_AN_END =
  /^\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*"id"\s*:\s*(\d+|"[\w.:-]*")|"id"\s*:\s*(\d+|"[\w.:-]*")(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*")*\s*\}\s*$/;
const KEPT_AT_EACH_END = 200;
const MOST_RUNNING = 32;
/** So much is read ahead of the running requests, which lets a cancellation overtake those that wait. */
const LARGEST_BACKLOG = 16 * 2 ** 20;
/** About what a message takes in memory beside its text. */
const OVERHEAD = 512;

/** Gives whole lines, and keeps only the two ends of one that is too long. */
class Lines {
  #parts: Buffer[] = [];
  #length = 0;

  *add(chunk: Buffer): Generator<{ text: string; length: number }> {
    for (let rest = chunk; rest.length > 0; ) {
      const end = rest.indexOf('\n') + 1;
      const part = rest.subarray(0, end || rest.length);
      rest = rest.subarray(part.length);
      this.#parts.push(part);
      this.#length += part.length;
      if (this.#length > LARGEST_REQUEST) {
        const all = Buffer.concat(this.#parts);
        this.#parts = [all.subarray(0, KEPT_AT_EACH_END), all.subarray(-KEPT_AT_EACH_END)];
      }
      if (!end) return;
      const line = { text: Buffer.concat(this.#parts).toString(), length: this.#length };
      this.#parts = [];
      this.#length = 0;
      yield line;
    }
  }
}

/** A line is either a message for the server, or is answered here. */
type Received = { message: JSONRPCMessage } | { refusal: object };

function refuse(id: unknown, code: ProtocolErrorCode, message: string): Received {
  const isId = typeof id === 'string' || typeof id === 'number';
  return { refusal: { jsonrpc: '2.0', id: isId ? id : null, error: { code, message } } };
}

function parse(text: string, length: number): Received | undefined {
  const { InvalidRequest, ParseError } = ProtocolErrorCode;
  let value: unknown;
  try {
    if (length > LARGEST_REQUEST) {
      const [, first, last] = ID_AT_AN_END.exec(text) ?? [];
      const id = JSON.parse(first ?? last ?? 'null');
      return refuse(id, InvalidRequest, 'The request is over 64 MiB. Send it in smaller parts.');
    }
    if (text.trim() === '') return undefined;
    value = JSON.parse(text);
  } catch {
    return refuse(null, ParseError, 'The line is not valid JSON. Send one message on each line.');
  }
  if (Array.isArray(value))
    return refuse(null, InvalidRequest, 'Batches are not supported. Send one message on each line.');
  try {
    return { message: parseJSONRPCMessage(value) };
  } catch {
    const fields = Object(value);
    // To answer a response could start an exchange of errors that never ends.
    if (!('method' in fields) && ('result' in fields || 'error' in fields)) return undefined;
    const advice = 'It needs jsonrpc "2.0" and a method, and params must be an object.';
    return refuse(fields.id, InvalidRequest, `The request is not valid. ${advice}`);
  }
}

const requestIn = (received: Received) =>
  'message' in received && 'method' in received.message && 'id' in received.message ? received.message : undefined;

/**
 * The SDK's own transport drops the requests under way at the end of its input, closes on one that is too large,
 * ignores one that is malformed, and starts any number of them while nobody reads the answers.
 */
export class Transport implements McpTransport {
  onmessage: McpTransport['onmessage'];
  onerror: McpTransport['onerror'];
  onclose: McpTransport['onclose'];
  readonly #lines = new Lines();
  readonly #waiting: (Received & { size: number })[] = [];
  #backlog = 0;
  /** The size of each request that has started and has no answer yet, by its id. */
  readonly #running = new Map<unknown, number>();
  #hasEnded = false;
  #isClosed = false;

  async start(): Promise<void> {
    const fail = (error: Error) => {
      this.onerror?.(error);
      void this.close();
    };
    const end = () => {
      this.#hasEnded = true;
      this.#read(Buffer.from('\n'));
    };
    process.stdin.on('data', this.#read).on('end', end).on('error', end);
    process.stdout.on('drain', this.#advance).on('error', fail);
  }

  /** It need not wait for the reader, since no request starts until the output has drained. */
  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#isClosed) throw new Error('The connection is closed.');
    this.#write(message);
    if (!('method' in message) && this.#running.delete(message.id)) this.#advance();
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    process.stdin.destroy();
    this.onclose?.();
  }

  #write(message: object): void {
    process.stdout.write(`${JSON.stringify(message)}\n`);
  }

  readonly #read = (chunk: Buffer): void => {
    for (const { text, length } of this.#lines.add(chunk)) {
      const received = parse(text, length);
      if (!received || ('message' in received && this.#overtakes(received.message))) continue;
      const size = OVERHEAD + text.length;
      this.#waiting.push({ ...received, size });
      this.#backlog += size;
      this.#advance();
    }
    this.#advance();
  };

  /** Handles a cancellation or a ping at once, since either may be sent because the calls are slow. */
  #overtakes(message: JSONRPCMessage): boolean {
    if (!('method' in message)) return false;
    if (message.method === 'ping' && this.#running.size === MOST_RUNNING && !process.stdout.writableNeedDrain) {
      this.onmessage?.(message);
      return true;
    }
    const id = message.params?.requestId;
    if (message.method !== 'notifications/cancelled' || 'id' in message || id === undefined) return false;
    // A cancelled request is never answered.
    const index = this.#running.delete(id) ? -1 : this.#waiting.findIndex((other) => requestIn(other)?.id === id);
    if (index < 0) this.onmessage?.(message);
    else this.#remove(index);
    return true;
  }

  #remove(index: number): void {
    this.#backlog -= this.#waiting.splice(index, 1)[0]?.size ?? 0;
  }

  #hasRoomFor(id: unknown): boolean {
    if (this.#running.size === MOST_RUNNING || this.#running.has(id)) return false;
    return [...this.#running.values()].reduce((sum, size) => sum + size, 0) < LARGEST_REQUEST;
  }

  /** Starts what may start, in order, and then decides whether to read on or to close. */
  readonly #advance = (): void => {
    if (this.#isClosed) return;
    for (let next = this.#waiting[0]; next && !process.stdout.writableNeedDrain; next = this.#waiting[0]) {
      const request = requestIn(next);
      // A subscription is answered only when the connection ends.
      if (request && request.method !== 'subscriptions/listen') {
        if (!this.#hasRoomFor(request.id)) break;
        this.#running.set(request.id, next.size);
      }
      this.#remove(0);
      if ('refusal' in next) this.#write(next.refusal);
      else this.onmessage?.(next.message);
    }
    if (this.#backlog > LARGEST_BACKLOG) process.stdin.pause();
    else process.stdin.resume();
    if (this.#hasEnded && this.#waiting.length + this.#running.size === 0) setImmediate(() => this.close());
  };
}
