import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { appendLine, filesToChange, NO_CACHES, toolsIn } from '../inputs.js';
import { requirePeer, ripgrep, spawned, tree } from '../workbench.js';

const PI = 'pi-natives';
/** It passes over a nested node_modules and the end of a large file, so it does a little less work. */
const isSeenByPi = (root, file) =>
  !file.includes('/node_modules/', root.length) && fs.statSync(file).size <= 4 * 2 ** 20;

export function withRipgrep(root, { pattern, case_insensitive }) {
  const [program, flags] = [
    ripgrep(),
    ['--no-config', '--no-ignore-global', '--hidden', '--glob=!.git', '-n', '--null', case_insensitive ? '-i' : '-s'],
  ];
  return async () => {
    const output = await spawned(program, [...flags, '-e', pattern, root], {});
    const matches = [];
    for (let at = 0; at < output.length; ) {
      const nul = output.indexOf('\0', at);
      const [colon, end] = [output.indexOf(':', nul), output.indexOf('\n', nul)];
      matches.push({
        file: output.slice(at, nul),
        line: Number(output.slice(nul + 1, colon)),
        text: output.slice(colon + 1, end),
      });
      at = end + 1;
    }
    return { matches };
  };
}

function withPi(root, { pattern, case_insensitive }) {
  const addon = requirePeer('@oh-my-pi/pi-natives-linux-x64', 'pi_natives.linux-x64-modern.node');
  addon.__ompInstallTokioRuntime();
  return () => addon.grep({ pattern, path: root, ignoreCase: case_insensitive, hidden: true, gitignore: true });
}

/** Repeats a call until indexing has made the process go quiet. */
async function warmUp(call) {
  for (let round = 0; round < 2; round++) await call();
  for (let used = Number.POSITIVE_INFINITY; used > 5000; ) {
    const before = process.cpuUsage();
    await sleep(50);
    used = process.cpuUsage(before).user;
  }
}

/** A repeated call follows a change to three files. */
async function repeating(root, ours) {
  await warmUp(ours);
  const names = filesToChange(root, 3);
  return () => appendLine(root, names);
}

function dropPageCache() {
  execFileSync('sync');
  fs.writeFileSync('/proc/sys/vm/drop_caches', '3');
}

const grep = (size, label, input, targets, { isRepeated, isCold } = {}) => ({
  name: `grep ${size}, ${label}${isRepeated ? ', repeated' : ''}`,
  targets,
  env: isRepeated ? {} : NO_CACHES,
  leastRounds: isCold ? 3 : 7,
  async setUp() {
    // pi-natives passes over any node_modules below its root.
    const root = join(tree(size), size === 'medium' ? 'node_modules' : '');
    const tool = toolsIn(root);
    const ours = () => tool('grep_files', input);
    return {
      ours,
      before: isRepeated ? await repeating(root, ours) : isCold ? dropPageCache : undefined,
      ripgrep: withRipgrep(root, input),
      [PI]: PI in targets && withPi(root, input),
      comparable: ({ matches }) =>
        matches
          .map(({ file, path, line, lineNumber }) => [file ?? join(root, path), lineNumber ?? line])
          .filter(([file]) => !(PI in targets) || isSeenByPi(root, file))
          .map(String)
          .sort(),
    };
  },
});

const glob = (size, extension, target, isRepeated) => ({
  name: `glob ${size}${isRepeated ? ', repeated' : ''}`,
  targets: { fdir: target, 'rg --files': target },
  env: isRepeated ? {} : NO_CACHES,
  async setUp() {
    const root = tree(size);
    const [tool, { fdir }, program] = [toolsIn(root), requirePeer('fdir'), ripgrep()];
    const ours = async () => (await tool('glob_files', { pattern: `**/*.${extension}`, include_hidden: false })).paths;
    const crawler = () => new fdir({ excludeSymlinks: true }).withFullPaths().exclude((name) => name[0] === '.');
    return {
      ours,
      before: isRepeated ? await repeating(root, ours) : undefined,
      fdir: () =>
        crawler()
          .filter((path) => path.endsWith(`.${extension}`))
          .crawl(root)
          .withPromise(),
      'rg --files': async () =>
        (await spawned(program, ['--no-config', '--files', '-g', `*.${extension}`, root], {})).split('\n').slice(0, -1),
      // The peers differ on hidden files and links, and fdir knows no ignore files.
      comparable: (paths) =>
        paths.filter((path) => !/\/\.[^/]*$|\/tools\/|\/scripts\//.test(path) && fs.lstatSync(path).isFile()).sort(),
    };
  },
});

const RARE = { pattern: 'kmem_cache_alloc_bulk' };
const WITH_LITERAL = { pattern: '\\w+_hotplug_\\w+\\(' };
const ANY_CASE = { pattern: 'spurious interrupt', case_insensitive: true };
const SELECTIVE = { small: { pattern: 'ZodFirstPartyTypeKind' }, medium: { pattern: 'createReadStream' } };
const isRepeated = true;

export default [
  ...['small', 'medium'].flatMap((size) => [
    grep(size, 'literal', SELECTIVE[size], { ripgrep: 2, [PI]: 1.25 }),
    grep(size, 'regex', { pattern: 'function\\s+is[A-Z]\\w+\\(' }, { ripgrep: 2, [PI]: 1.25 }),
    grep(size, 'literal', SELECTIVE[size], { ripgrep: 4, [PI]: 2 }, { isRepeated }),
  ]),
  grep('large', 'rare literal', RARE, { ripgrep: 1.3 }),
  grep('large', 'regex with a literal', WITH_LITERAL, { ripgrep: 1.3 }),
  grep('large', 'any case', ANY_CASE, { ripgrep: 1.3 }),
  grep('large', '200,000 matches', { pattern: 'EINVAL|ENOMEM|ENODEV|EBUSY|EIO' }, { ripgrep: 2 }),
  grep('large', 'regex with no literal', { pattern: '\\w{5}\\s+\\w{5}\\s+\\w{5}\\s+\\w{5}\\s+\\w{5}' }, { ripgrep: 1 }),
  // Dropping the page cache takes root on Linux.
  ...(process.platform === 'linux' && process.getuid() === 0
    ? [grep('large', 'cold page cache', RARE, { ripgrep: 1 }, { isCold: true })]
    : []),
  grep('large', 'rare literal', RARE, { ripgrep: 5 }, { isRepeated }),
  grep('large', 'regex with a literal', WITH_LITERAL, { ripgrep: 4 }, { isRepeated }),
  grep('large', 'any case', ANY_CASE, { ripgrep: 3 }, { isRepeated }),
  glob('medium', 'js', 1.7),
  glob('large', 'c', 1.7),
  glob('medium', 'js', 4, isRepeated),
  glob('large', 'c', 4, isRepeated),
  {
    name: 'glob large, literal prefix',
    targets: { 'that subtree alone': 0.9 },
    env: NO_CACHES,
    setUp() {
      const tool = toolsIn(tree('large'));
      return {
        ours: () => tool('glob_files', { pattern: 'drivers/usb/**/*.c' }),
        'that subtree alone': () => tool('glob_files', { pattern: '**/*.c', cwd: 'drivers/usb' }),
        comparable: ({ paths }) => paths,
      };
    },
  },
];
