import { ASYNC_DISPOSE, Lifetime, release, request, UNRESTRICTED } from './request.js';

/**
 * A hint to look again. A path is a string unless it is not UTF-8. With `rescan`, anything may have changed.
 * `unavailable` is the last event.
 */
export type WatchEvent =
  | { kind: 'changed'; paths: (string | { path: string; bytesBase64: string })[]; rescan: boolean }
  | { kind: 'unavailable'; reason: string };

export interface Watch extends AsyncIterableIterator<WatchEvent> {
  /** Settles once every native watch is released. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

const DONE = { done: true, value: undefined } as const;

export function watchOn(handle: number, signal: AbortSignal | undefined, onClosed: () => void): Watch {
  const lifetime = new Lifetime();
  const waiting = new AbortController();
  let previous: Promise<unknown> = Promise.resolve();

  function close(): Promise<void> {
    signal?.removeEventListener('abort', close);
    waiting.abort();
    return lifetime.close(() => release(handle).finally(onClosed));
  }

  async function take(): Promise<IteratorResult<WatchEvent>> {
    try {
      const value = await lifetime.track(() => request('watch_next', { handle }, UNRESTRICTED, waiting.signal));
      if (lifetime.isClosed) return close().then(() => DONE);
      if (value.kind === 'unavailable') await close();
      return { done: false, value };
    } catch (error) {
      const wasClosed = lifetime.isClosed;
      await close();
      if (wasClosed) return DONE;
      throw error;
    }
  }

  signal?.addEventListener('abort', close);
  const watch: Watch = {
    next() {
      const next = previous.then(take, take);
      previous = next;
      return next;
    },
    return: () => close().then(() => DONE),
    close,
    [ASYNC_DISPOSE]: close,
    [Symbol.asyncIterator]: () => watch,
  };
  return watch;
}
