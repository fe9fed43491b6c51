import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const repository = fileURLToPath(new URL('..', import.meta.url));

/** Runs a program in the repository, showing its output, and throws if it fails. */
export function run(program, args, options = {}) {
  return execFileSync(program, args, { cwd: repository, stdio: 'inherit', ...options });
}

/** Returns what a program prints. */
export function output(program, args, options = {}) {
  return run(program, args, { stdio: ['ignore', 'pipe', 'inherit'], encoding: 'utf8', maxBuffer: 2 ** 30, ...options });
}

/** On Windows npm is a batch file, which only a shell can start. */
export function npm(args, options = {}) {
  const script = process.env.npm_execpath;
  if (script?.endsWith('npm-cli.js')) return run(process.execPath, [script, ...args], options);
  return run('npm', args, { shell: process.platform === 'win32', ...options });
}
