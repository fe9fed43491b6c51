import { Transform, type TransformCallback } from 'node:stream';
import { type JSONRPCMessage, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';

const LARGEST_REQUEST = 64 * 2 ** 20;
/** Clients put a request's id at one end or the other. */
const ID_AT_AN_END =
  /^\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*"id"\s*:\s*(\d+|"[\w.:-]*")|"id"\s*:\s*(\d+|"[\w.:-]*")(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*")*\s*\}\s*$/;
const KEPT_AT_EACH_END = 200;

/** Passes on whole lines, and keeps only the two ends of one that is too long. */
class Lines extends Transform {
  #parts: Buffer[] = [];
  #length = 0;
  onTooLong: (ends: string) => void = () => {};
  onEnd: (done: () => void) => void = (done) => done();

  override _transform(chunk: Buffer, _: string, done: TransformCallback): void {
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
      if (end) this.#finishLine();
    }
    done();
  }

  override _flush(done: TransformCallback): void {
    if (this.#length > 0) this._transform(Buffer.from('\n'), '', () => {});
    setImmediate(() => this.onEnd(done));
  }

  #finishLine(): void {
    const line = Buffer.concat(this.#parts);
    if (this.#length > LARGEST_REQUEST) this.onTooLong(line.toString());
    else this.push(line);
    this.#parts = [];
    this.#length = 0;
  }
}

/** The SDK's own transport drops the requests under way at the end of its input, and closes on one that is too large. */
export class Transport extends StdioServerTransport {
  readonly #unanswered = new Set<unknown>();
  #onIdle: (() => void) | undefined;

  constructor() {
    const lines = new Lines();
    super(process.stdin.pipe(lines), process.stdout, { maxBufferSize: 2 * LARGEST_REQUEST });
    lines.onTooLong = (ends) => {
      const [, first, last] = ID_AT_AN_END.exec(ends) ?? [];
      const error = {
        code: ProtocolErrorCode.InvalidRequest,
        message: 'The request is over 64 MiB. Send it in smaller parts.',
      };
      void this.send({ jsonrpc: '2.0', id: JSON.parse(first ?? last ?? 'null'), error });
    };
    lines.onEnd = (done) => {
      this.#onIdle = done;
      this.#settle(undefined);
    };
  }

  override start(): Promise<void> {
    const deliver = this.onmessage;
    this.onmessage = (message: JSONRPCMessage) => {
      // A subscription is answered only when the connection ends, and a cancelled request never.
      if ('method' in message && 'id' in message && message.method !== 'subscriptions/listen')
        this.#unanswered.add(message.id);
      if ('method' in message && message.method === 'notifications/cancelled') this.#settle(message.params?.requestId);
      deliver?.(message);
    };
    return super.start();
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    await super.send(message);
    if (!('method' in message)) this.#settle(message.id);
  }

  #settle(id: unknown): void {
    this.#unanswered.delete(id);
    if (this.#unanswered.size > 0) return;
    this.#onIdle?.();
    this.#onIdle = undefined;
  }
}
