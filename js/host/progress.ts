const PROGRESS_INTERVAL = 100;

/** Reports the status while `work` runs and once after it, and returns that last one. */
export async function withProgress<Status>(
  work: Promise<unknown>,
  status: () => Promise<Status>,
  report: ((status: Status) => void) | undefined,
): Promise<Status> {
  for (let isDone = false; ; ) {
    let timer: NodeJS.Timeout | undefined;
    const tick = new Promise<false>((resolve) => {
      timer = report && setTimeout(resolve, PROGRESS_INTERVAL, false);
    });
    isDone = await Promise.race([work.then(() => true), tick]).finally(() => clearTimeout(timer));
    const current = await status();
    report?.(current);
    if (isDone) return current;
  }
}
