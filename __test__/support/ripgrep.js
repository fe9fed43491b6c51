import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

const program = process.env.RIPGREP ?? 'rg';
const isInstalled = spawnSync(program, ['--version']).status === 0;

/** Where `RIPGREP` is set, a missing ripgrep fails these tests instead of skipping them. */
export const needsRipgrep = { skip: !isInstalled && !process.env.RIPGREP && 'ripgrep is not installed' };

const byBytes = (one, other) => Buffer.compare(Buffer.from(one), Buffer.from(other));

function ripgrep(cwd, flags) {
  const common = ['--no-config', '--no-require-git', '--no-ignore-global', '--no-ignore-parent', '--glob=!.git'];
  const { status, stdout, stderr } = spawnSync(program, [...flags, ...common], {
    cwd,
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  if (status !== 0 && status !== 1 && !stderr?.includes('No files were searched'))
    throw new Error(`ripgrep failed: ${stderr}`);
  return stdout;
}

const reachFlags = ({ include_hidden, include_ignored }) =>
  [include_hidden !== false && '--hidden', include_ignored && '--no-ignore'].filter(Boolean);

/** Ripgrep lets a negated ignore pattern bring back a hidden name, and the tools do not. */
const isShown = (path, { include_hidden }) => include_hidden !== false || !/(^|[/\\])\./.test(path);

export function ripgrepFiles(cwd, input = {}) {
  const paths = ripgrep(cwd, ['--files', ...reachFlags(input)]).split('\n');
  return paths
    .filter((path) => path && isShown(path, input))
    .map((path) => join(cwd, path))
    .sort(byBytes);
}

/** What `grep_files` should return. A glob only narrows the files, where ripgrep's own would override ignore files. */
export function ripgrepMatches(cwd, input) {
  const { pattern, literal, case_insensitive, multiline, context = 0, glob } = input;
  const flags = [literal && '-F', case_insensitive && '-i', multiline && '-U'].filter(Boolean);
  // Ripgrep's own CRLF mode would take a lone CR for a line end.
  const search = multiline ? ['--crlf', '-e', pattern] : ['-e', pattern.replace(/\$$/, '\\r?$')];
  const output = ripgrep(cwd, ['--json', `-C${context}`, ...flags, ...reachFlags(input), ...search]);
  const globbed = glob && new Set(ripgrep(cwd, ['--files', '-uu', '-g', glob]).split('\n'));
  const matches = [];
  let [lines, numbers] = [new Map(), []];
  for (const { type, data } of output
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))) {
    if (type === 'match' || type === 'context') {
      const texts = (data.lines.text ?? Buffer.from(data.lines.bytes, 'base64').toString())
        .replace(/\r?\n$/, '')
        .split(/\r?\n/);
      for (const [offset, text] of texts.entries()) {
        lines.set(data.line_number + offset, text);
        if (type === 'match') numbers.push(data.line_number + offset);
      }
    } else if (type === 'end') {
      const path = data.path.text;
      const around = (first) =>
        Array.from({ length: context }, (_, index) => lines.get(first + index)).filter((text) => text !== undefined);
      for (const line of data.binary_offset === null && isShown(path, input) && (!glob || globbed.has(path))
        ? numbers
        : []) {
        matches.push({
          file: join(cwd, path),
          line,
          text: lines.get(line),
          ...(context && { before: around(line - context), after: around(line + 1) }),
        });
      }
      [lines, numbers] = [new Map(), []];
    }
  }
  return matches.sort((one, other) => byBytes(one.file, other.file) || one.line - other.line);
}
