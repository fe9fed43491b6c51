import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';

export const entry = import.meta.resolve('@makaio/tools-filesystem');

/** Module source in which `api`, `fs`, `context`, `call(name, input)` and `startWorker(body)` are ready. */
export function program(context, body) {
  const preamble = `
    import fs from 'node:fs';
    import { Worker as Thread } from 'node:worker_threads';
    import * as api from ${JSON.stringify(entry)};
    const context = ${JSON.stringify(context)};
    const call = (name, input, more) => api.filesystemToolset.tools[name].execute(input, { ...context, ...more });
    const report = (value) => console.log(JSON.stringify(value));`;
  return `${preamble}
    const startWorker = (body) => new Thread(new URL('data:text/javascript,' + encodeURIComponent(${JSON.stringify(preamble)} + body)), { execArgv: [] });
    ${body}`;
}

/** Runs `body` in several processes at once. Each can `await allReady()` to start together with the others. */
export async function inChildren(count, context, body) {
  const allReady =
    "const allReady = () => new Promise((resolve) => process.once('message', () => resolve(process.disconnect())).send('ready'));";
  const source = program(context, allReady + body);
  const children = Array.from({ length: count }, () =>
    spawn(process.execPath, ['--input-type=module', '-e', source], { stdio: ['ignore', 'pipe', 'inherit', 'ipc'] }),
  );
  await Promise.all(children.map((child) => once(child, 'message')));
  for (const child of children) child.send('go');
  return Promise.all(children.map(async (child) => JSON.parse((await child.stdout.toArray()).join(''))));
}

/** Runs `body` in a new process, which must end by itself, and returns what it passes to `report`. */
export function inChild(context, body, { shell, flags = [], env, status = 0, timeout = 120_000 } = {}) {
  const node = [process.execPath, ...flags, '--input-type=module'];
  const [command, ...args] = shell ? ['sh', '-c', `${shell}; exec "$@"`, 'sh', ...node] : node;
  const options = { input: program(context, body), encoding: 'utf8', timeout, maxBuffer: 2 ** 28 };
  const child = spawnSync(command, args, { ...options, env: { ...process.env, ...env } });
  assert.deepEqual({ status: child.status, signal: child.signal }, { status, signal: null }, child.stderr);
  return child.stdout ? JSON.parse(child.stdout) : undefined;
}

/** Root ignores permission bits, so a child that tests them starts with this. */
export const DROP_ROOT = 'if (process.getuid() === 0) { process.setgid(65534); process.setuid(65534); }';

/** Defines `peakGrowth(work)`: by how many megabytes `work` raises the peak resident size. Linux only. */
export const PEAK_GROWTH = `
  const kilobytes = (field) => Number(new RegExp(field + ':\\\\s*(\\\\d+)').exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]);
  async function peakGrowth(work) {
    fs.writeFileSync('/proc/self/clear_refs', '5');
    const before = kilobytes('VmRSS');
    const result = await work();
    return { megabytes: (kilobytes('VmHWM') - before) / 1024, result };
  }`;

export const needsStrace = {
  skip: process.platform !== 'linux' || (spawnSync('strace', ['true']).status !== 0 && 'strace is not available'),
};

/** Defines `warned()`, which resolves to the messages of the process's warnings so far. */
export const COLLECT_WARNINGS = `const warnings = [];
  process.removeAllListeners('warning').on('warning', ({ message }) => warnings.push(message));
  const warned = () => new Promise(setImmediate).then(() => warnings);`;
