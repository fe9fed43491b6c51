interface Watched {
  ids: Set<number>;
  listener: () => void;
}

/** Keeps one listener on a signal however many calls share it, and none once they are over. */
export class SignalBridge {
  readonly #watched = new Map<AbortSignal, Watched>();
  readonly #abort: (id: number) => void;

  constructor(abort: (id: number) => void) {
    this.#abort = abort;
  }

  add(signal: AbortSignal, id: number): void {
    let watched = this.#watched.get(signal);
    if (!watched) {
      const ids = new Set<number>();
      watched = { ids, listener: () => ids.forEach(this.#abort) };
      signal.addEventListener('abort', watched.listener);
      this.#watched.set(signal, watched);
    }
    watched.ids.add(id);
  }

  remove(signal: AbortSignal, id: number): void {
    const watched = this.#watched.get(signal);
    if (watched?.ids.delete(id) && watched.ids.size === 0) {
      this.#watched.delete(signal);
      signal.removeEventListener('abort', watched.listener);
    }
  }
}
